-- The time that findings describe on each rank: its chosen step or, with no steps, its trace. The
-- host's part of it begins at `since_ns`. `step_ns` leaves out start-up and the profiler's stalls
-- if they are over a tenth, and a rank `is_cold` if start-up is most of it.
--
-- @keep: every finding reads it
CREATE OR REPLACE VIEW _focus AS
WITH windows AS (
    SELECT
        run, rank, step, batch_type, coalesce(from_ns, start_ns) AS from_ns,
        coalesce(finish_ns, end_ns) AS finish_ns, coalesce(least(ts_ns, from_ns), start_ns) AS since_ns
    FROM ranks LEFT JOIN _chosen_steps USING (run, rank)
),
stalled AS (
    SELECT
        windows.*, finish_ns - from_ns AS period_ns,
        coalesce(sum(stalled_ns) FILTER (cause = 'warm_up'), 0)::BIGINT AS warm_up_ns,
        coalesce(sum(stalled_ns) FILTER (cause = 'profiler'), 0)::BIGINT AS profiler_ns
    FROM windows
    LEFT JOIN _step_stalls AS stall ON stall.run = windows.run AND stall.rank = windows.rank
        AND stall.step IS NOT DISTINCT FROM windows.step
    GROUP BY ALL
)
SELECT
    *, if(10 * (warm_up_ns + profiler_ns) > period_ns, least(warm_up_ns + profiler_ns, period_ns), 0)
        AS set_aside_ns,
    period_ns - set_aside_ns AS step_ns, 2 * warm_up_ns > period_ns AS is_cold
FROM stalled;
