-- The dots and the table.
SELECT
    name, shapes, dtype, calls, gpu_ns, tflops, pct_of_peak, pct_of_bandwidth, bound,
    intensity, category, gpu, peak_tflops
FROM op_roofline WHERE $here AND tflops > 0 AND intensity > 0
ORDER BY gpu_ns DESC, name, shapes
