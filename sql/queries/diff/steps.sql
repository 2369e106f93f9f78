-- The steps that a diff compares, and how long each took.
WITH marks AS (
    SELECT rank, step, count(*) AS repeats, sum(dur_ns) AS host_ns FROM _step_marks GROUP BY ALL
),
ops AS (SELECT rank, step, count(*) AS ops FROM events WHERE kind = 'op' GROUP BY ALL),
device AS (
    SELECT rank, step, min(ts_ns) AS start_ns, max(ts_ns + dur_ns) AS end_ns
    FROM _device_events
    GROUP BY ALL
),
whole AS (
    SELECT *, _newly_covered(start_ns, end_ns, max(end_ns) OVER earlier) AS device_ns
    FROM marks
    LEFT JOIN ops USING (rank, step)
    LEFT JOIN device USING (rank, step)
    WINDOW earlier AS (
        PARTITION BY rank ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    -- Stopping the profiler just after `step()` leaves a last step with next to nothing in it.
    QUALIFY step < max(step) OVER (PARTITION BY rank)
        OR 10 * coalesce(ops, 0) >= coalesce(min(ops) OVER earlier, 0)
)
SELECT
    rank, step, repeats,
    -- A host that never waits runs ahead, and then only the device's pace shows a slowdown.
    if(
        sum(device_ns) OVER own > sum(host_ns) OVER own AND max(repeats) OVER own = 1,
        device_ns, host_ns
    )::BIGINT AS ns
FROM whole
WINDOW own AS (PARTITION BY rank)
