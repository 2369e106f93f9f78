-- Kernels with the profiler's estimates of how far they fill the device, NULL where unusable.
CREATE OR REPLACE VIEW _kernel_loads AS
WITH recorded AS (
    SELECT
        run, rank, device, name, ts_ns, dur_ns,
        -- Only a GPU's kernel names tell; MTIA's and Ascend's have another category, or none.
        CASE WHEN lower(cat) = 'kernel' THEN uses_tensor_cores(name) END AS is_tensor,
        TRY_CAST(args ->> ['/blocks per SM', '/est. achieved occupancy %'] AS DOUBLE[]) AS figures
    FROM (FROM events WHERE kind = 'kernel' AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL)
    LEFT JOIN args USING (run, rank, event_id)
)
SELECT
    * EXCLUDE (figures),
    CASE WHEN figures[1] > 0 AND isfinite(figures[1]) THEN figures[1] END AS blocks_per_sm,
    CASE WHEN figures[2] BETWEEN 0 AND 100 THEN figures[2] END AS occupancy_pct
FROM recorded;
