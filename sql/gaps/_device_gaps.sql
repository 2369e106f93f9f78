-- Each time with nothing running on a device. From `ready_ns` on, the host was not the cause, and
-- `wait` is. Until `refilled_ns`, the blocking call `sync_id` is.
CREATE OR REPLACE VIEW _device_gaps AS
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
openings AS (SELECT run, rank, launched_ns AS opened_ns, first_ns, is_held_up FROM _openings),
waiting AS (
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
    LEFT JOIN openings USING (run, rank)
),
blocking AS (
    SELECT run, rank, event_id, ts_ns, ts_ns + dur_ns AS end_ns FROM events
    WHERE kind = 'runtime' AND tree_index IS NOT NULL AND NOT _is_pause(dur_ns)
        AND blocking_call(name) NOT IN ('launch', 'stream_wait', 'polls')
)
SELECT
    gap.run, gap.rank, device, step, launch_id, wait, from_ns, ready_ns, to_ns,
    coalesce(launch_ns > from_ns, false) AS is_late,
    if(from_ns <= call.end_ns AND launch_ns > call.ts_ns, call.event_id, NULL) AS sync_id,
    -- Unblocked, the host would have been ahead by no more than the time that it waited.
    if(sync_id IS NULL, from_ns, least(ready_ns, from_ns + (from_ns - call.ts_ns))) AS refilled_ns,
    if(is_late AND refilled_ns = ready_ns, sync_id, NULL) AS late_after_id
FROM waiting AS gap
ASOF LEFT JOIN blocking AS call ON call.run = gap.run AND call.rank = gap.rank AND from_ns > call.ts_ns;
