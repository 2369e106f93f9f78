-- What costs time, largest first. One row per rank and finding that costs at least 2% of a step; some
-- need more. Costs can overlap, and a cost is not a gain: `tracewh analyze` ranks them by gain.
--
-- finding   VARCHAR  `data_loading`, `host_bound`, `host_sync`, `pageable_copy`, `small_kernels`,
--                    `unfused_elementwise`, `layout_conversion`, `slow_matmul`, `recompute`,
--                    `exposed_communication`, `slow_network`, `many_small_collectives`,
--                    `straggler`, `garbage_collection` or `pipeline_imbalance`.
-- cost_ns   BIGINT   Time that it takes in the rank's typical step, or in a trace with no steps. A
--                    stall that falls on few steps counts by its mean.
-- evidence  VARCHAR  What shows it, in the trace's own names and that step's figures.
-- advice    VARCHAR  What to do.
-- pct       DOUBLE   The cost as a part of the step, from 0 to 100.
-- what_if   VARCHAR  What the advice achieves, in words; NULL if `pattern` cannot stand for that.
-- pattern   VARCHAR  That change's regular expression, for `critical-path --scale`.
-- factor    DOUBLE   That change's factor.
--
-- @scope: run
-- @order: cost_ns DESC, run, rank, finding
-- @flatten: all rules read the same step
CREATE OR REPLACE VIEW findings AS
SELECT
    run, rank, finding, cost_ns, evidence, advice, 100 * cost_ns / step_ns AS pct,
    if(pattern IS NULL, NULL, what_if) AS what_if, pattern, if(pattern IS NULL, NULL, factor) AS factor
FROM _all_findings
WHERE is_notable;
