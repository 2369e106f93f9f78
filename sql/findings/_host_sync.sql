-- The host blocks until the device has drained its queue, which then stands idle. The time blocked
-- is no loss, as the device is busy; but the host could have run ahead by that much.
CREATE OR REPLACE VIEW _host_sync AS
WITH sites AS (
    SELECT
        idle.run, idle.rank, idle.device, samples, count(DISTINCT sync_id) AS calls, sum(idle.dur_ns) AS lost_ns,
        call.name || coalesce(' in ' || op.name, '') AS site
    FROM _step_idle AS idle
    JOIN (FROM events WHERE kind = 'runtime') AS call
        ON call.run = idle.run AND call.rank = idle.rank AND call.event_id = sync_id
    LEFT JOIN (FROM events WHERE descendants > 0 AND marks_step IS NULL) AS op
        ON op.run = call.run AND op.rank = call.rank AND op.event_id = call.parent_id
    GROUP BY ALL
)
SELECT
    run, rank, 'host_sync' AS finding, (sum(lost_ns) / samples)::BIGINT AS cost_ns,
    format('{:,} blocking call(s) drained the device''s queue, most of all {}.',
        sum(calls)::BIGINT, arg_max(site, lost_ns)) AS evidence,
    'Keep values on the device: avoid .item(), .cpu(), printing a tensor and '
    || 'torch.cuda.synchronize() in the step, or do them only every few steps. '
    || 'torch.cuda.set_sync_debug_mode(1) shows each place.' AS advice
FROM sites
GROUP BY run, rank, device, samples
QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY cost_ns, device) = 1;
