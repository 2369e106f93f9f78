-- The host blocks until the device has drained its queue, which then stands idle. The time blocked
-- is no loss, as the device is busy; but the host could have run ahead by that much.
CREATE OR REPLACE VIEW _host_sync AS
WITH blocking AS (
    SELECT run, rank, name, parent_id, ts_ns, dur_ns
    FROM events
    WHERE kind = 'runtime' AND tree_index IS NOT NULL AND (_is_sync(name) OR blocking_call(name) = 'copy')
),
drains AS (
    SELECT
        work.run, work.rank, blocking.name, blocking.parent_id,
        least(gap_ns, gap_start_ns - blocking.ts_ns) AS lost_ns
    FROM (FROM _rank_gaps WHERE gap_ns > 0) AS work
    ASOF JOIN blocking
        ON blocking.run = work.run AND blocking.rank = work.rank AND gap_start_ns > blocking.ts_ns
    WHERE gap_start_ns <= blocking.ts_ns + blocking.dur_ns AND launch_ts_ns >= blocking.ts_ns
),
sites AS (
    SELECT
        drains.run, drains.rank, count(*) AS calls, sum(lost_ns) AS lost_ns,
        drains.name || coalesce(' in ' || op.name, '') AS site
    FROM drains
    LEFT JOIN (FROM events WHERE descendants > 0 AND marks_step IS NULL) AS op
        ON op.run = drains.run AND op.rank = drains.rank AND op.event_id = drains.parent_id
    GROUP BY ALL
)
SELECT
    run, rank, 'host_sync' AS finding, sum(lost_ns) AS total_ns,
    format('{:,} blocking call(s) drained the device''s queue, most of all {}.',
        sum(calls)::BIGINT, arg_max(site, lost_ns)) AS evidence,
    'Keep values on the device: avoid .item(), .cpu(), printing a tensor and '
    || 'torch.cuda.synchronize() in the step, or do them only every few steps. '
    || 'torch.cuda.set_sync_debug_mode(1) shows each place.' AS advice
FROM sites
GROUP BY run, rank;
