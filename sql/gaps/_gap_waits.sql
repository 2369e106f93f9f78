-- Each time with nothing running on a device. From `ready_ns` on, the host was not the cause, and
-- `wait` is.
--
-- @large: a row per gap
CREATE OR REPLACE VIEW _gap_waits AS
WITH work AS (
    SELECT run, rank, event_id, device, step, ts_ns, dur_ns, launch_id FROM events
    WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL
),
launches AS (
    SELECT run, rank, event_id AS launch_id, ts_ns AS launch_ns, end_ns AS launched_ns, follows_lost
    FROM _launch_calls
),
gaps AS (
    SELECT
        run, rank, device, step, launch_id, max(ts_ns + dur_ns) OVER earlier AS from_ns, ts_ns AS to_ns
    FROM work
    WINDOW earlier AS (
        PARTITION BY run, rank, device ORDER BY ts_ns, launch_id, event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    QUALIFY to_ns > from_ns
),
openings AS (SELECT run, rank, launched_ns AS opened_ns, first_ns, is_held_up FROM _openings)
SELECT
    run, rank, device, step, launch_id, launch_ns, from_ns, to_ns,
    CASE
        -- Work with no launch, ahead of all that has one, was launched before recording began.
        WHEN launch_ns IS NULL THEN if(to_ns < first_ns, 'queued', 'unknown')
        WHEN is_held_up AND to_ns BETWEEN opened_ns AND first_ns AND NOT _is_pause(to_ns - from_ns)
            THEN 'earlier_work'
        WHEN follows_lost AND NOT _is_pause(to_ns - from_ns) THEN 'unknown'
        ELSE 'queued'
    END AS wait,
    least(to_ns, greatest(from_ns, CASE
        WHEN wait = 'earlier_work' THEN opened_ns
        WHEN wait = 'unknown' OR launch_ns <= from_ns AND _is_pause(to_ns - from_ns) THEN from_ns
        ELSE launched_ns
    END)) AS ready_ns
FROM gaps
LEFT JOIN launches USING (run, rank, launch_id)
LEFT JOIN openings USING (run, rank);
