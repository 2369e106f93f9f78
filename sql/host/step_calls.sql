-- What ran in each step. One row per step, category and name of op, annotation, runtime call or
-- device event. Nested calls each count, so durations do not add up to the step's.
--
-- step        BIGINT   Step in which it started or was launched; NULL outside steps.
-- on_device   BOOLEAN  Whether it is a kernel, copy or memset.
-- cat         VARCHAR  Category as recorded.
-- name        VARCHAR  Name as recorded.
-- short_name  VARCHAR  As in `symbols`.
-- calls       BIGINT   Number of events.
-- total_ns    BIGINT   Their summed duration.
--
-- @order: step, total_ns DESC, name
CREATE OR REPLACE VIEW step_calls AS
WITH totals AS (
    SELECT
        run, rank, step, kind IN ('kernel', 'memcpy', 'memset') AS on_device, cat, name,
        count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns
    FROM events
    WHERE kind IN ('op', 'annotation', 'runtime', 'kernel', 'memcpy', 'memset') AND dur_ns NOTNULL
    GROUP BY ALL
)
SELECT run, rank, step, on_device, cat, name, short_name, calls, total_ns
FROM totals LEFT JOIN symbols USING (run, rank, name);
