-- How far each kernel fills the device. One row per kernel name. Means are weighted by duration,
-- over the calls that record the figure, and NULL if none does.
--
-- name           VARCHAR  Name as recorded.
-- calls          BIGINT   Number of executions.
-- total_ns       BIGINT   Summed duration.
-- blocks_per_sm  DOUBLE   Mean blocks for each multiprocessor; under 1, some have no work.
-- occupancy_pct  DOUBLE   Mean of the profiler's estimate of achieved occupancy, from 0 to 100.
-- tensor_cores   BOOLEAN  Whether it uses tensor cores, by `uses_tensor_cores`.
--
-- @needs: device
-- @order: total_ns DESC, name
CREATE OR REPLACE VIEW kernel_occupancy AS
SELECT
    run, rank, name, count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns,
    _weighted_mean(blocks_per_sm, dur_ns) AS blocks_per_sm,
    _weighted_mean(occupancy_pct, dur_ns) AS occupancy_pct,
    any_value(is_tensor) AS tensor_cores
FROM _kernel_loads
GROUP BY run, rank, name;
