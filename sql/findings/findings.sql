-- What to fix, largest first. One row per rank and finding that costs at least 2% of a step. Costs
-- can overlap, and a cost is not a gain: only time on the critical path shortens the step.
--
-- finding   VARCHAR  `data_loading`, `host_bound`, `host_sync`, `small_kernels`,
--                    `exposed_communication`, `straggler`, `recompute`, `pageable_copy` or
--                    `slow_matmul`.
-- cost_ns   BIGINT   Time that it takes in a typical step; in the whole trace, if that has no steps.
-- evidence  VARCHAR  What shows it, in the trace's own names and totals.
-- advice    VARCHAR  What to do.
-- pct       DOUBLE   The cost as a part of the step, from 0 to 100.
-- what_if   VARCHAR  A change whose gain a replay can predict, in words; NULL if there is none.
-- pattern   VARCHAR  That change's regular expression, for `critical-path --scale`.
-- factor    DOUBLE   That change's factor.
--
-- @scope: run
-- @order: cost_ns DESC, run, rank, finding
CREATE OR REPLACE VIEW findings AS
WITH rules AS (FROM _rank_findings UNION ALL BY NAME SELECT *, cost_ns AS delay_ns FROM _straggler),
priced AS (
    SELECT
        * EXCLUDE (cost_ns),
        -- Waiting for a straggler shows as communication on the other ranks. Count it once.
        coalesce(cost_ns, total_ns / periods, launched_ns / step_count) - if(
            finding = 'exposed_communication',
            coalesce(max(delay_ns) OVER others - coalesce(max(delay_ns) OVER own, 0), 0), 0
        ) AS step_cost_ns
    FROM rules
    JOIN _pace USING (run, rank)
    WINDOW
        others AS (
            PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
        ),
        own AS (
            PARTITION BY run, rank
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
        )
)
SELECT
    run, rank, finding, step_cost_ns::BIGINT AS cost_ns, evidence, advice,
    100 * step_cost_ns / step_ns AS pct,
    if(pattern IS NULL, NULL, what_if) AS what_if, pattern, factor::DOUBLE AS factor
FROM priced
WHERE step_cost_ns >= 0.02 * step_ns AND step_ns > 0;
