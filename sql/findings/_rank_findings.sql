-- The rules that need only one rank. A rule gives `cost_ns` per step, or `total_ns` or `launched_ns`
-- over the trace: see `_pace`.
CREATE OR REPLACE VIEW _rank_findings AS
WITH rules AS (
    SELECT NULL::BIGINT AS cost_ns WHERE false
    UNION ALL BY NAME FROM _data_loading
    UNION ALL BY NAME FROM _host_bound
    UNION ALL BY NAME FROM _host_sync
    UNION ALL BY NAME FROM _small_kernels
    UNION ALL BY NAME FROM _exposed_communication
    UNION ALL BY NAME FROM _recompute
    UNION ALL BY NAME FROM _pageable_copy
    UNION ALL BY NAME FROM _slow_matmul
)
SELECT
    run, rank, finding, cost_ns, total_ns::DOUBLE AS total_ns, launched_ns::DOUBLE AS launched_ns,
    evidence, advice, what_if, pattern, factor::DOUBLE AS factor
FROM rules;
