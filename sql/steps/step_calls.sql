-- What ran in each step. One row per step, category and name of op, annotation, Python frame,
-- runtime call, sync record or device event. Nested calls each count, so durations do not add up
-- to the step's.
--
-- step        BIGINT   Step in which it started or was launched; NULL outside steps.
-- on_device   BOOLEAN  Whether it is a kernel, copy or memset, or a sync record of one stream.
-- cat         VARCHAR  Category as recorded.
-- name        VARCHAR  Name as recorded.
-- short_name  VARCHAR  As in `symbols`; a Python frame's is its name.
-- calls       BIGINT   Number of events.
-- total_ns    BIGINT   Their summed duration.
--
-- @order: step, total_ns DESC, name
CREATE OR REPLACE VIEW step_calls AS
-- Frames and device annotations are stored with no step.
WITH unplaced AS (
    SELECT run, rank, 'python_function' AS cat, name, ts_ns, dur_ns FROM frames
    UNION ALL
    SELECT run, rank, cat, name, ts_ns, dur_ns FROM events WHERE kind = 'gpu_annotation'
),
spans AS (
    SELECT
        run, rank, step,
        _is_device_work(kind) OR kind = 'sync' AND coalesce(stream, -1) >= 0
            AS on_device,
        cat, name, dur_ns
    FROM events
    WHERE kind IN ('op', 'annotation', 'runtime', 'kernel', 'memcpy', 'memset', 'sync')
    UNION ALL
    SELECT u.run, u.rank, if(u.ts_ns < s.until_ns, s.step, NULL), false, cat, u.name, u.dur_ns
    FROM unplaced AS u
    ASOF LEFT JOIN _step_marks AS s ON s.run = u.run AND s.rank = u.rank AND u.ts_ns >= s.ts_ns
),
totals AS (
    SELECT run, rank, step, on_device, cat, name, count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns
    FROM spans
    WHERE dur_ns NOTNULL
    GROUP BY ALL
)
SELECT
    run, rank, step, on_device, cat, name, coalesce(short_name, name) AS short_name, calls, total_ns
FROM totals LEFT JOIN symbols USING (run, rank, name);
