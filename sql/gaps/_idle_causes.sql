-- Each device's idle time by step and cause, and for `host_sync` by call. `launch_delay` is the short
-- time that is `queued` only because the launch came late.
--
-- @keep: findings and health build on it, and it reads all launches
CREATE OR REPLACE VIEW _idle_causes AS
WITH periods AS (
    SELECT run, rank, step, from_ns, lag({step: step, from_ns: from_ns, finish_ns: finish_ns}) OVER (
        PARTITION BY run, rank ORDER BY ts_ns
    ) AS previous
    FROM _step_periods
    QUALIFY row_number() OVER (PARTITION BY run, rank, step ORDER BY ts_ns) = 1
),
gaps AS (
    -- A step's first gap can begin in the period before.
    SELECT * REPLACE (
        unnest([step, previous.step]) AS step,
        unnest([
            ts_ns + dur_ns - greatest(ts_ns, from_ns),
            if(previous IS NULL, 0, least(ts_ns + dur_ns, previous.finish_ns) - greatest(ts_ns, previous.from_ns))
        ]) AS dur_ns
    )
    FROM _gap_causes
    LEFT JOIN periods USING (run, rank, step)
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
