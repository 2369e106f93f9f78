-- The arithmetic and memory traffic that shapes imply, against device time and the GPU's peaks.
-- An op below another op with a formula is not counted again. One row per op, input shapes and
-- input types; calls that differ in their peak, or whose cost is unknown, have rows of their own.
--
-- name              VARCHAR  Name of the op.
-- shapes            VARCHAR  Shapes of its inputs, as JSON.
-- dtype             VARCHAR  Type of its main input, as recorded.
-- calls             BIGINT   Number of calls.
-- flops             BIGINT   Operations over all calls; NULL if they cannot be derived.
-- bytes             BIGINT   Inputs read once and outputs written once, over all calls; NULL likewise.
-- gpu_ns            BIGINT   Summed duration of the device events launched beneath the calls.
-- tflops            DOUBLE   TFLOP/s over that time; NULL if there is none.
-- pct_of_peak       DOUBLE   `tflops` as a percentage of `peak_tflops`.
-- gb_per_s          DOUBLE   `bytes` over that time, in GB/s.
-- pct_of_bandwidth  DOUBLE   `gb_per_s` as a percentage of the GPU's memory bandwidth.
-- bound             VARCHAR  `memory` if `intensity` is below peak over bandwidth, else `compute`.
-- intensity         DOUBLE   FLOPs per byte.
-- category          VARCHAR  `matmul`, `convolution`, `attention`, `elementwise`, `norm` or `reduction`.
-- gpu               VARCHAR  The matching row of `gpu_peaks`; NULL for an unknown GPU.
-- peak_tflops       DOUBLE   Its peak for `dtype`; the FP32 peak for the last three categories.
--
-- @needs: shapes, types
-- @order: gpu_ns DESC, flops DESC, name, shapes, dtype
CREATE OR REPLACE VIEW op_roofline AS
WITH totals AS (
    SELECT
        cost.run, cost.rank, name, input_dims AS shapes, input_types, dtype, category,
        peak.gpu, peak.gb_per_s AS bandwidth,
        if(
            category IN ('elementwise', 'norm', 'reduction'),
            peak.fp32_tflops, _dtype_peak(peak, dtype, is_tf32)
        ) AS peak_tflops,
        -- A rate must have the same calls above and below the line.
        [cost.flops IS NULL, cost.bytes IS NULL, cost.gpu_ns = 0] AS lacks,
        sum(cost.calls)::BIGINT AS calls,
        try_cast(sum(cost.calls * cost.flops::HUGEINT) AS BIGINT) AS flops,
        try_cast(sum(cost.calls * cost.bytes::HUGEINT) AS BIGINT) AS bytes,
        sum(cost.gpu_ns)::BIGINT AS gpu_ns
    FROM _op_costs AS cost
    LEFT JOIN _device_peaks AS known ON known.run = cost.run AND known.rank = cost.rank
        AND coalesce(only_device, device) = device
    GROUP BY ALL
)
SELECT
    run, rank, name, shapes, dtype, calls, flops, bytes, gpu_ns,
    flops / nullif(gpu_ns, 0) / 1000 AS tflops,
    100 * tflops / nullif(peak_tflops, 0) AS pct_of_peak,
    bytes / nullif(gpu_ns, 0) AS gb_per_s,
    100 * gb_per_s / nullif(bandwidth, 0) AS pct_of_bandwidth,
    CASE flops / nullif(bytes, 0) < 1000 * peak_tflops / bandwidth
        WHEN true THEN 'memory' WHEN false THEN 'compute'
    END AS bound,
    flops / nullif(bytes, 0) AS intensity,
    category, gpu, peak_tflops
FROM totals;
