-- Every rule's rows, with the columns of `_finding`. Those that are `is_notable` make up `findings`.
--
-- @scope: run
CREATE OR REPLACE VIEW _all_findings AS
WITH rules AS (
    FROM _rank_findings
    UNION ALL BY NAME FROM _data_loading
    UNION ALL BY NAME FROM _exposed_communication
    UNION ALL BY NAME FROM _slow_network
    UNION ALL BY NAME FROM _many_small_collectives
    UNION ALL BY NAME FROM _straggler
    UNION ALL BY NAME FROM _garbage_collection
    UNION ALL BY NAME FROM _pipeline_imbalance
)
SELECT
    rules.* REPLACE (least(coalesce(cost_ns, 0), step_ns)::BIGINT AS cost_ns), step_ns,
    coalesce(100 * cost_ns >= coalesce(least_pct, 2) * step_ns AND step_ns > 0, false) AS is_notable
FROM rules
JOIN _focus USING (run, rank);
