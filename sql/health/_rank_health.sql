-- The rows of `trace_health` that need only one rank.
CREATE OR REPLACE VIEW _rank_health AS
WITH problems AS (
    FROM _counted_problems
    UNION ALL BY NAME FROM _dropped_device_events
    UNION ALL BY NAME FROM _overlong_kernels
    UNION ALL BY NAME FROM _merged_processes
    UNION ALL BY NAME FROM _profiler_overhead
    UNION ALL BY NAME FROM _unrecorded_work
    UNION ALL BY NAME FROM _warm_up
    UNION ALL BY NAME FROM _whole_graphs
)
FROM problems
-- The work that was waited for may be what was dropped.
QUALIFY problem <> 'earlier_work' OR NOT bool_or(problem = 'dropped_device_events') OVER (
    PARTITION BY run, rank ORDER BY problem ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
);
