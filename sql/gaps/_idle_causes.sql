-- Each device's idle time by step and cause, and for `host_sync` by call. `launch_delay` is the short
-- time that is `queued` only because the launch came late.
--
-- @keep: findings and health build on it, and it reads all launches
CREATE OR REPLACE VIEW _idle_causes AS
WITH gaps AS (
    -- A step's first gap can begin before its period does.
    SELECT * REPLACE (ts_ns + dur_ns - greatest(ts_ns, from_ns) AS dur_ns)
    FROM _gap_causes
    LEFT JOIN (SELECT run, rank, step, min(from_ns) AS from_ns FROM _step_periods GROUP BY ALL)
        USING (run, rank, step)
)
SELECT
    run, rank, device, step,
    if(gap.cause = 'queued' AND is_late AND _is_pause(dur_ns), 'launch_delay', gap.cause) AS cause,
    CASE
        WHEN gap.cause = 'host_sync' THEN event_id
        WHEN gap.cause = 'queued' AND _is_pause(dur_ns) THEN late_after_id
    END AS sync_id,
    count(*) AS gaps, sum(dur_ns)::BIGINT AS dur_ns
FROM gaps AS gap
WHERE gap.dur_ns > 0
GROUP BY ALL;
