-- How much of its devices' peak the typical step uses, and how many tokens it serves. What is
-- unknown is NULL. One row per rank that has steps.
--
-- step_ns       BIGINT  The typical step's period.
-- flops         BIGINT  Operations of its ops with a formula, less those recomputed.
-- tflops        DOUBLE  `flops` over `step_ns`, in TFLOP/s.
-- mfu_pct       DOUBLE  That as a percentage of the dense peak for their types, over the devices that computed.
-- covered_pct   DOUBLE  The part of compute time that belongs to such ops. The true MFU is higher if the rest does arithmetic.
-- tokens_per_s  DOUBLE  The step's tokens over `step_ns`, where an engine's marks give them.
-- step          BIGINT  The typical step.
--
-- @needs: steps, shapes, types
CREATE OR REPLACE VIEW efficiency AS
WITH computing AS (
    SELECT run, rank, step, sum(dur_ns) AS all_compute_ns, count(DISTINCT device) AS devices
    FROM _device_events
    WHERE class = 'compute'
    GROUP BY ALL
),
counted AS (
    SELECT
        run, rank, step, any_value(all_compute_ns) AS all_compute_ns, any_value(devices) AS devices,
        sum(flops) AS known_flops,
        sum(flops / nullif(peak_tflops, 0)) / 1000 AS at_peak_ns,
        sum(compute_ns) FILTER (flops IS NOT NULL) AS covered_ns,
        -- Without the main products, the sum would be the wrong size altogether.
        coalesce(sum(compute_ns) FILTER (is_product AND flops IS NULL), 0)
            > coalesce(sum(compute_ns) FILTER (is_product AND flops IS NOT NULL), 0) AS lacks_sizes,
        coalesce(sum(flops) FILTER (is_product AND peak_tflops IS NULL), 0) > 0.01 * sum(flops)
            AS lacks_peak
    FROM _step_flops LEFT JOIN computing USING (run, rank, step)
    -- Beside a device, the host's own arithmetic, such as the loader's, is not the model's.
    WHERE on_device OR devices IS NULL
    GROUP BY ALL
)
SELECT
    run, rank, step_ns,
    if(lacks_sizes, NULL, try_cast(nullif(known_flops, 0) AS BIGINT)) AS flops,
    flops / nullif(step_ns, 0) / 1000 AS tflops,
    if(flops IS NULL OR lacks_peak, NULL, 100 * at_peak_ns / nullif(devices * step_ns, 0)) AS mfu_pct,
    100 * covered_ns / nullif(all_compute_ns, 0) AS covered_pct,
    1e9 * tokens / nullif(step_ns, 0) AS tokens_per_s,
    step
FROM _typical_step LEFT JOIN counted USING (run, rank, step);
