-- The rows of `_gap_waits`, in which the blocking call `sync_id` is the cause until `refilled_ns`.
--
-- @large: a row per gap
CREATE OR REPLACE VIEW _device_gaps AS
WITH blocking AS (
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
FROM _gap_waits AS gap
ASOF LEFT JOIN blocking AS call ON call.run = gap.run AND call.rank = gap.rank AND from_ns > call.ts_ns;
