-- When each step is done on the host and the device, and when all before it were.
CREATE OR REPLACE VIEW _step_finishes AS
WITH device_ends AS (
    SELECT work.run, work.rank, mark.event_id, max(work.ts_ns + work.dur_ns) AS device_end_ns
    FROM (SELECT run, rank, step, ts_ns, dur_ns FROM events WHERE _is_device_work(kind)) AS work
    -- By time as well, since a step's number can come twice.
    ASOF JOIN _step_marks AS mark
        ON mark.run = work.run AND mark.rank = work.rank AND mark.step = work.step
        AND work.ts_ns >= mark.ts_ns
    GROUP BY work.run, work.rank, mark.event_id
)
SELECT
    run, rank, event_id, step, ts_ns, dur_ns, until_ns, source, name,
    lag(step) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) AS previous_step,
    max(greatest(ts_ns + dur_ns, device_end_ns)) OVER earlier AS previous_finish_ns,
    greatest(max(greatest(ts_ns + dur_ns, device_end_ns)) OVER earlier, ts_ns + dur_ns, device_end_ns)
        AS finish_ns
FROM _step_marks
LEFT JOIN device_ends USING (run, rank, event_id)
WINDOW earlier AS (
    PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
