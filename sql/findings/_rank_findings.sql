-- The rules that need only one rank.
CREATE OR REPLACE VIEW _rank_findings AS
FROM _finding
UNION ALL BY NAME FROM _host_bound
UNION ALL BY NAME FROM _host_sync
UNION ALL BY NAME FROM _pageable_copy
UNION ALL BY NAME FROM _small_kernels
UNION ALL BY NAME FROM _unfused_elementwise
UNION ALL BY NAME FROM _layout_conversion
UNION ALL BY NAME FROM _slow_matmul
UNION ALL BY NAME FROM _recompute;
