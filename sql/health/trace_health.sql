-- What makes a trace's figures doubtful, or leaves views empty. One row per rank and problem;
-- missing ranks are reported on the lowest rank that is there.
--
-- problem   VARCHAR  `truncated`, `repaired`, `damaged`, `lost_timestamps`, `no_launch`,
--                    `kernel_before_launch`, `stream_overlap`, `no_device_events`, `no_steps`,
--                    `repeated_steps`, `no_shapes`, `missing_ranks`, `dropped_device_events`,
--                    `overlong_kernels`, `merged_processes`, `profiler_overhead`, `earlier_work`,
--                    `warm_up` or `whole_graphs`.
-- severity  VARCHAR  `error` if figures may be wrong, `warning` if they are incomplete, else `info`.
-- events    BIGINT   How many events, or ranks, it concerns; NULL if that is unknown.
-- message   VARCHAR  What it affects, and what mends it.
-- dur_ns    BIGINT   How much time it touches; NULL if it is no matter of time.
--
-- @scope: run
-- @flatten: several problems read the same steps and gaps
-- @order: list_position(['error', 'warning', 'info'], severity), problem
CREATE OR REPLACE VIEW trace_health AS
FROM _rank_health
UNION ALL
SELECT
    run, min(rank), 'missing_ranks', 'warning', max(world_size) - count(*), format(
        'The run holds {:,} of {:,} ranks, so waits for others are lower bounds and a '
        || 'straggler may be unseen. Run the profiler on every rank, and ingest the files '
        || 'together.', count(*), max(world_size)), NULL
FROM ranks
GROUP BY run
HAVING max(world_size) > count(*);
