-- Host and device time by op and input shapes. The self columns add up across rows; the totals
-- overlap where ops nest. One row per op name, input shapes and input types.
--
-- name          VARCHAR  Name of the op.
-- shapes        VARCHAR  Shapes of its inputs, as JSON.
-- types         VARCHAR  Types of its inputs, as JSON.
-- calls         BIGINT   Number of calls.
-- total_ns      BIGINT   Summed host duration.
-- self_ns       BIGINT   The same, less the time that children cover.
-- gpu_total_ns  BIGINT   Device time launched in and below the calls.
-- gpu_self_ns   BIGINT   Device time that the calls launched themselves.
--
-- @needs: shapes
-- @order: gpu_self_ns DESC, self_ns DESC, name, shapes, types
CREATE OR REPLACE VIEW shape_breakdown AS
SELECT
    run, rank, name, input_dims AS shapes, input_types AS types,
    count(*) AS calls,
    sum(dur_ns)::BIGINT AS total_ns,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_total_ns)::BIGINT AS gpu_total_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns
FROM _op_times
WHERE kind = 'op' AND input_dims IS NOT NULL
GROUP BY ALL;
