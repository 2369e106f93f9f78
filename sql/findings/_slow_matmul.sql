-- Matrix products that have work enough to be bound by compute, yet stay far from the peak. The
-- cost is their time beyond what 60% of the peak, which good kernels reach, would take.
CREATE OR REPLACE VIEW _slow_matmul AS
SELECT
    run, rank, 'slow_matmul' AS finding, sum(gpu_ns * (1 - pct_of_peak / 60)) AS launched_ns,
    arg_max(format('{} on {} in {} reaches {:.0f} TFLOP/s, {:.0f}% of the peak, over {:,} call(s).',
        name, shapes, dtype, tflops, pct_of_peak, calls), gpu_ns * (1 - pct_of_peak / 60)) AS evidence,
    'Make the dimensions multiples of 64 and the batch larger, use bf16 or TF32, or let '
    || 'torch.compile(mode="max-autotune") choose the kernel. See `tracewh show op_roofline`.' AS advice
FROM op_roofline
WHERE category = 'matmul' AND bound = 'compute' AND pct_of_peak < 40 AND gpu_ns > 20_000 * calls
GROUP BY run, rank;
