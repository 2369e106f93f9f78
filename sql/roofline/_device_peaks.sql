-- The row of gpu_peaks for each device in a rank's header that has one. Where the devices are all
-- alike there is one row, with a NULL id: ROCm numbers them differently in header and events.
CREATE OR REPLACE VIEW _device_peaks AS
WITH parts AS (
    SELECT *, count(DISTINCT coalesce(name, '')) OVER (
        PARTITION BY run, rank ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    ) AS kinds
    FROM _devices
),
-- A rank lists every device of its host, and each would be tried against each pattern.
unlike AS (SELECT DISTINCT run, rank, if(kinds > 1, id, NULL) AS only_device, name, recorded_name, gib FROM parts),
-- A user's replacement for gpu_peaks may be older than this column.
peaks AS (FROM gpu_peaks UNION ALL BY NAME SELECT NULL::DOUBLE AS fp4_tflops WHERE false)
SELECT
    run, rank, only_device,
    arg_max(peak, (is_own, length(pattern), gpu)) AS peak
FROM unlike, peaks AS peak
WHERE if(
        pattern IS NULL, gpu IN (name, recorded_name),
        regexp_matches(name, pattern) OR regexp_matches(recorded_name, pattern)
    )
    AND (memory_gib IS NULL OR abs(gib / memory_gib - 1) < 0.1)
GROUP BY ALL;
