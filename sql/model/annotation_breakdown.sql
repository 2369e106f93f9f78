-- Host and device time by annotation, such as an optimizer step. One row per name, with all steps
-- as `ProfilerStep`. Nested annotations each count.
--
-- name          VARCHAR  Name as recorded.
-- calls         BIGINT   Number of calls.
-- total_ns      BIGINT   Summed duration on the host.
-- gpu_total_ns  BIGINT   Device time launched inside it, or meanwhile by autograd's own threads.
--
-- @needs: launches
-- @order: gpu_total_ns DESC, total_ns DESC, name
CREATE OR REPLACE VIEW annotation_breakdown AS
WITH autograd_threads AS NOT MATERIALIZED (
    SELECT run, rank, pid, tid
    FROM events
    WHERE tree_index IS NOT NULL AND depth = 0 AND kind <> 'runtime'
    GROUP BY ALL
    HAVING bool_and(kind = 'op' AND regexp_matches(name, '^autograd::engine::|Backward\d*$|AccumulateGrad$'))
        OR avg((name ^@ 'autograd::engine::')::INTEGER) > 0.9
    UNION ALL
    -- With no ops recorded, they are those that launch and have no range.
    SELECT run, rank, pid, tid
    FROM (FROM events WHERE tree_index IS NOT NULL AND depth = 0)
    JOIN (SELECT run, rank FROM ranks WHERE profiler IS NOT NULL) USING (run, rank)
    GROUP BY ALL
    HAVING bool_and(kind = 'runtime')
),
backward_work AS NOT MATERIALIZED (
    SELECT
        run, rank, pid, ts_ns,
        (sum(sum(gpu_total_ns)) OVER so_far)::BIGINT AS so_far_ns
    FROM _op_times
    JOIN autograd_threads USING (run, rank, pid, tid)
    WHERE depth = 0
    GROUP BY run, rank, pid, ts_ns
    WINDOW so_far AS (PARTITION BY run, rank, pid ORDER BY ts_ns ROWS UNBOUNDED PRECEDING)
),
calls AS (
    SELECT
        run, rank, pid, ts_ns, dur_ns, gpu_total_ns, autograd_threads.tid IS NULL AS may_wait,
        if(marks_step IS NULL, name, 'ProfilerStep') AS name
    FROM _op_times
    LEFT JOIN autograd_threads USING (run, rank, pid, tid)
    WHERE kind = 'annotation' OR marks_step IS NOT NULL
)
SELECT
    c.run, c.rank, name, count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns,
    sum(gpu_total_ns + if(may_wait, coalesce(b.so_far_ns, 0) - coalesce(a.so_far_ns, 0), 0))::BIGINT
        AS gpu_total_ns
FROM calls AS c
ASOF LEFT JOIN backward_work AS a
    ON a.run = c.run AND a.rank = c.rank AND a.pid = c.pid AND c.ts_ns > a.ts_ns
ASOF LEFT JOIN backward_work AS b
    ON b.run = c.run AND b.rank = c.rank AND b.pid = c.pid AND c.ts_ns + c.dur_ns > b.ts_ns
GROUP BY c.run, c.rank, name;
