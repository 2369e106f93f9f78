-- Each time with nothing running on a device. From `ready_ns` on, the host was not the cause, and
-- `wait` is. Until `refilled_ns`, the blocking call `sync_id` is.
CREATE OR REPLACE VIEW _device_gaps AS
WITH work AS NOT MATERIALIZED (
    SELECT run, rank, event_id, device, step, ts_ns, dur_ns, launch_id FROM events
    WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL
),
calls AS NOT MATERIALIZED (
    SELECT run, rank, event_id, name, ts_ns, ts_ns + dur_ns AS end_ns, descendants FROM events
    WHERE kind = 'runtime' AND tree_index IS NOT NULL
),
waits AS NOT MATERIALIZED (
    SELECT run, rank, name, blocking_call(name) AS waits_for FROM symbols WHERE waits_for IS NOT NULL
),
launches AS (
    SELECT
        run, rank, event_id AS launch_id, ts_ns AS launch_ns, end_ns AS launched_ns,
        -- A launch or two can be empty, or lose its link.
        count(started.has_work) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING
        ) = 0 AND row_number() OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) > 3 AS follows_lost
    FROM calls
    LEFT JOIN (SELECT DISTINCT run, rank, launch_id AS event_id, true AS has_work FROM work) AS started
        USING (run, rank, event_id)
    LEFT JOIN waits USING (run, rank, name)
    WHERE has_work OR waits_for = 'launch' AND descendants = 0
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
openings AS (
    SELECT run, rank, launched_ns AS opened_ns, first_ns, is_held_up FROM _lead_ins
    QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY step IS NULL, first_ns) = 1
),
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
    SELECT run, rank, event_id, ts_ns, end_ns FROM calls JOIN waits USING (run, rank, name)
    WHERE waits_for NOT IN ('launch', 'stream_wait', 'polls') AND NOT _is_pause(end_ns - ts_ns)
)
SELECT
    gap.run, gap.rank, device, step, launch_id, wait, from_ns, ready_ns, to_ns,
    if(from_ns <= call.end_ns AND launch_ns > call.ts_ns, call.event_id, NULL) AS sync_id,
    -- Unblocked, the host would have been ahead by no more than the time that it waited.
    if(sync_id IS NULL, from_ns, least(ready_ns, from_ns + (from_ns - call.ts_ns))) AS refilled_ns
FROM waiting AS gap
ASOF LEFT JOIN blocking AS call ON call.run = gap.run AND call.rank = gap.rank AND from_ns > call.ts_ns;
