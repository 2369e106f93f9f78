-- The calls of ops with a formula, and XLA's kernels, by step. `flops` is NULL where it cannot be
-- derived, and 0 for what is recomputed, which the model did not ask for. `is_product` tells matrix
-- products, convolutions and attention from the ops whose count is a convention.
CREATE OR REPLACE VIEW _step_flops AS
WITH calls AS (
    SELECT
        cost.run, cost.rank, flops, device IS NOT NULL AS on_device,
        category IN ('matmul', 'convolution', 'attention') AS is_product,
        _dtype_peak(peak, dtype, is_tf32) AS peak_tflops,
        unnest(instances, recursive := true)
    FROM _op_costs AS cost
    LEFT JOIN _device_peaks AS known ON known.run = cost.run AND known.rank = cost.rank
        AND coalesce(only_device, device) = device
)
SELECT
    run, rank, calls.step, on_device, is_product, peak_tflops, compute_ns,
    if(is_recomputed OR calls.tree_index <= again.last_index, 0 * flops, flops)::DOUBLE AS flops
FROM calls
ASOF LEFT JOIN (FROM _autograd_ops WHERE role = 'recompute') AS again USING (run, rank, tree_index)
UNION ALL
SELECT
    work.run, work.rank, work.step, true, flops IS NOT NULL, stated_tflops, work.dur_ns,
    if(phase = 'recompute', 0 * flops, flops)
FROM _xla_work AS xla
JOIN _device_events AS work USING (run, rank, event_id)
LEFT JOIN _stated_phases USING (run, rank, event_id)
LEFT JOIN _devices AS part ON part.run = work.run AND part.rank = work.rank AND part.id = work.device
-- A filter on `flops` would be moved into the scan, and parse the args of every event.
WHERE class = 'compute';
