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
-- replayed      BIGINT   The part of `calls` that graphs replayed, and which took no host time.
--
-- @needs: shapes
-- @order: gpu_self_ns DESC, self_ns DESC, name, shapes, types
CREATE OR REPLACE VIEW shape_breakdown AS
WITH calls AS (
    SELECT
        run, rank, name, input_dims, input_types, 1 AS calls, 0 AS replayed, dur_ns, self_ns,
        gpu_total_ns, gpu_self_ns - gpu_stated_ns AS gpu_self_ns
    FROM _op_times
    WHERE kind = 'op'
    UNION ALL
    SELECT run, rank, name, input_dims, input_types, calls, calls, 0, 0, gpu_total_ns, gpu_self_ns
    FROM _stated_ops
)
SELECT
    run, rank, name, input_dims AS shapes, input_types AS types,
    sum(calls)::BIGINT AS calls,
    sum(dur_ns)::BIGINT AS total_ns,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_total_ns)::BIGINT AS gpu_total_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns,
    sum(replayed)::BIGINT AS replayed
FROM calls
WHERE input_dims IS NOT NULL
GROUP BY ALL;
