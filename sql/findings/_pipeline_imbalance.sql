-- One stage of a pipeline has more work than the others, which wait for it in sends and receives.
--
-- @scope: run
-- @needs: peers, collectives
CREATE OR REPLACE VIEW _pipeline_imbalance AS
WITH talk AS (
    SELECT
        run, rank, step, sum(dur_ns) AS talk_ns, count(*) FILTER (operation IN ('send', 'recv', 'send_recv') AND members > 1) AS messages,
        sum(dur_ns - transfer_ns) FILTER (has_wait AND NOT is_rendezvous) AS wait_ns
    FROM _matched_collectives
    GROUP BY run, rank, step
),
stages AS (
    SELECT
        run, rank, median(coalesce(device_ns, greatest(op_ns, period_ns - talk_ns))) AS busy_ns,
        median(wait_ns) AS wait_ns
    FROM _step_loads JOIN talk USING (run, rank, step)
    WHERE messages > 0
    GROUP BY run, rank
),
compared AS (
    SELECT
        *, (sum(busy_ns) OVER others + busy_ns) / (count(*) OVER others + 1) AS even_ns,
        max((busy_ns, -rank)) OVER others < (busy_ns, -rank) AS is_heaviest,
        min((busy_ns, rank, wait_ns)) OVER others AS lightest
    FROM stages
    WINDOW others AS (PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW)
)
SELECT
    run, rank, 'pipeline_imbalance' AS finding, if(is_heaviest AND busy_ns > 1.1 * even_ns, busy_ns - even_ns, 0) AS cost_ns,
    format('The stage on rank {} works for {}, and that on rank {} for {}{}.',
        rank, _duration(busy_ns), lightest[2], _duration(lightest[1]),
        coalesce('; the latter waits ' || _duration(lightest[3]) || ' in sends and receives', '')) AS evidence,
    format('Move layers from rank {}''s stage to the lighter ones, until each works for about {}.',
        rank, _duration(even_ns)) AS advice,
    'the stages are even' AS what_if, even_ns / nullif(busy_ns, 0) AS load_factor,
    'collective_summary' AS shown_by, ['exposed_communication'] AS explains
FROM compared
WHERE even_ns IS NOT NULL;
