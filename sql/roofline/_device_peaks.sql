-- The row of gpu_peaks for each device in a rank's header that has one. Where the devices are all
-- alike there is one row, with a NULL id: ROCm numbers them differently in header and events.
CREATE OR REPLACE VIEW _device_peaks AS
SELECT
    run, rank, if(list_unique([x.name FOR x IN parts]) > 1, part.id, NULL) AS only_device,
    arg_max(peak, (is_own, length(pattern), gpu)) AS peak
FROM (
    SELECT run, rank, parts, unnest(parts) AS part
    FROM (
        SELECT run, rank, try(from_json(
            devices, '[{"id": "BIGINT", "name": "VARCHAR", "totalGlobalMem": "DOUBLE"}]'
        )) AS parts
        FROM ranks
    )
), gpu_peaks AS peak
WHERE coalesce(regexp_matches(part.name, pattern), part.name = gpu)
    AND (memory_gib IS NULL OR abs(part.totalGlobalMem / 2 ** 30 / memory_gib - 1) < 0.1)
GROUP BY ALL;
