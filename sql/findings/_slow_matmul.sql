-- Matrix products that have work enough to be bound by compute, yet stay far from the peak. Good
-- kernels reach 60% of it, and 40% of the peak of TF32, which FP32 products could use.
--
-- @needs: device, shapes
CREATE OR REPLACE VIEW _slow_matmul AS
WITH products AS (
    SELECT
        run, rank, name AS op, shapes AS input_dims, dtype, tflops, pct_of_peak,
        coalesce(dtype = 'float' AND peak_tflops = fp32_tflops AND 0.4 * tf32_tflops > fp32_tflops, false) AS lacks_tf32,
        if(lacks_tf32, 0.4 * tf32_tflops, 0.6 * peak_tflops) AS usual_tflops,
        greatest(tflops / usual_tflops, pct_of_bandwidth / 80) AS factor,
        flatten([dims[-2:] FOR dims IN try_cast(shapes AS BIGINT[][]) IF len(dims) >= 2]) AS sides
    FROM op_roofline
    JOIN (SELECT gpu, max(fp32_tflops) AS fp32_tflops, max(tf32_tflops) AS tf32_tflops FROM gpu_peaks GROUP BY gpu) AS peaks
        USING (gpu)
    WHERE category = 'matmul' AND bound = 'compute' AND factor < 2 / 3 AND gpu_ns > 20_000 * calls
    QUALIFY row_number() OVER (PARTITION BY run, rank, name, shapes ORDER BY gpu_ns DESC) = 1
),
by_shape AS (
    SELECT
        products.*, sum(dur_ns * (1 - factor)) / count(DISTINCT device) AS lost_ns, _usual_place(place) AS place,
        list({event_id: event_id, factor: factor}) AS work
    FROM products JOIN _focus_work USING (run, rank, op, input_dims)
    GROUP BY ALL
),
totals AS (
    SELECT
        run, rank, sum(lost_ns) AS cost_ns, count(*) AS shape_count, flatten(list(work)) AS work,
        first(by_shape ORDER BY lost_ns DESC, input_dims) AS worst
    FROM by_shape
    GROUP BY run, rank
)
SELECT
    run, rank, 'slow_matmul' AS finding, cost_ns, 3 AS least_pct,
    format('{} on {}{} reaches {} TFLOP/s, {}.{}',
        worst.op, regexp_replace(worst.input_dims, '(?:, ?\[\])+\]$', ']')[2:-2], coalesce(worst.place, ''),
        _three_digits(worst.tflops),
        if(worst.lacks_tf32, 'in FP32 with no tensor cores',
            format('{:.0f}% of the peak for {}', worst.pct_of_peak, replace(worst.dtype, 'c10::', ''))),
        if(shape_count > 1, ' Also slow: ' || _counted(shape_count - 1, 'other shape.', 'other shapes.'), '')
    ) AS evidence,
    CASE
        WHEN worst.lacks_tf32
            THEN 'Allow TF32 with torch.set_float32_matmul_precision("high"), or compute in bf16.'
        WHEN odd_side IS NOT NULL THEN format('A side of {} is no multiple of 8: pad it to a multiple of 64.', odd_side)
        WHEN least_side <= 512 THEN format('A side of {} is too small to fill the device: use a larger batch.', least_side)
        ELSE 'The shape does not explain it. Try a newer BLAS library or tuned kernels, and check the clock speed.'
    END AS advice,
    if(worst.lacks_tf32, 'the products use TF32', 'the products reach 60% of the peak') AS what_if, work, 'op_roofline' AS shown_by
FROM (
    SELECT *, [side FOR side IN worst.sides IF side % 8 <> 0][1] AS odd_side, list_min(worst.sides) AS least_side
    FROM totals
);
