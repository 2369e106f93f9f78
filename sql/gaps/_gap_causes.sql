-- The rows of `gpu_gaps`, but for the event behind `host_work`, which is costly to find. In a
-- gap that `is_late`, the next launch began only after the device had run dry, perhaps all for the
-- blocking call `late_after_id`.
--
-- @large: a row per part of a gap
CREATE OR REPLACE VIEW _gap_causes AS
WITH parts AS (
    SELECT
        run, rank, device, step, launch_id, is_late, late_after_id,
        unnest([from_ns, refilled_ns, ready_ns]) AS at_ns,
        unnest([refilled_ns, ready_ns, to_ns]) AS end_ns,
        unnest(['host_sync', 'host_work', wait]) AS cause,
        unnest([sync_id, NULL, if(wait = 'unknown', NULL, launch_id)]) AS event_id
    FROM _device_gaps
),
edges AS (
    SELECT
        run, rank, device, at_ns,
        {
            step: step, launch_id: launch_id, is_late: is_late, end_ns: end_ns, cause: cause,
            event_id: event_id, late_after_id: late_after_id
        } AS begun
    FROM parts
    WHERE end_ns > at_ns
    UNION ALL BY NAME
    SELECT run, rank, device, at_ns, stall AS changed
    FROM _host_stalls
    JOIN (SELECT DISTINCT run, rank, device FROM events WHERE _is_device_work(kind)) USING (run, rank)
),
current AS (
    SELECT
        run, rank, device, at_ns, begun IS NOT NULL AS is_first, lead(at_ns) OVER so_far AS next_ns,
        last_value(begun IGNORE NULLS) OVER so_far AS part,
        arg_max(changed, at_ns) OVER so_far AS stall
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank, device ORDER BY at_ns, begun IS NOT NULL ROWS UNBOUNDED PRECEDING)
),
pieces AS (
    SELECT *, part.cause ^@ 'host_' AS is_hosts, is_hosts AND stall.cause IS NOT NULL AS is_stalled
    FROM current
    WHERE at_ns < part.end_ns
)
SELECT
    run, rank, device, part.step, at_ns AS ts_ns, least(part.end_ns, if(is_hosts, next_ns, NULL)) - at_ns AS dur_ns,
    if(is_stalled, stall.cause, part.cause) AS cause,
    if(is_stalled, stall.event_id, part.event_id) AS event_id, part.launch_id, part.is_late,
    part.late_after_id
FROM pieces
WHERE is_first OR is_hosts;
