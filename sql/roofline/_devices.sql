-- The devices in a rank's header, from Kineto's `deviceProperties` or an XSpace's planes. Where
-- the recorded name says nothing, as often on ROCm, `name` is deduced from the properties; it is
-- NULL if they match no known part. `stated_tflops` is the peak that a TPU gives for itself.
CREATE OR REPLACE VIEW _devices AS
WITH recorded AS (
    SELECT
        run, rank, part.id, part.name AS recorded_name, part.totalGlobalMem / 2 ** 30 AS gib,
        part.computeMajor AS major, part.computeMinor AS minor, part.numSms AS sms
    FROM (
        SELECT run, rank, unnest(try(from_json(devices, '[{
            "id": "BIGINT", "name": "VARCHAR", "totalGlobalMem": "DOUBLE",
            "computeMajor": "BIGINT", "computeMinor": "BIGINT", "numSms": "BIGINT"
        }]'))) AS part
        FROM ranks
    )
    UNION ALL BY NAME
    SELECT
        run, rank, try_cast(regexp_extract(plane.name, '\d+$') AS BIGINT) AS id,
        coalesce(plane.stats.device_type_string, plane.stats.gpu_device_name) AS recorded_name,
        plane.stats.memory_size / 2 ** 30 AS gib, plane.stats.compute_cap_major AS major,
        plane.stats.compute_cap_minor AS minor, plane.stats.core_count AS sms,
        nullif(plane.stats.peak_teraflops_per_second, 0) AS stated_tflops
    FROM (
        SELECT run, rank, unnest(try(from_json(header -> '$.xspace.planes', '[{
            "name": "VARCHAR",
            "stats": {
                "device_type_string": "VARCHAR", "gpu_device_name": "VARCHAR",
                "memory_size": "DOUBLE", "compute_cap_major": "BIGINT",
                "compute_cap_minor": "BIGINT", "core_count": "BIGINT",
                "peak_teraflops_per_second": "DOUBLE"
            }
        }]'))) AS plane
        FROM ranks
    )
    WHERE regexp_full_match(plane.name, '/device:[GT]PU:\d+')
)
SELECT
    run, rank, id, recorded_name, recorded.gib, stated_tflops,
    if(
        regexp_full_match(
            trim(coalesce(recorded_name, '')), '(?i)(AMD|NVIDIA)? ?(Radeon)? ?(Graphics( Device)?|GPU)?'
        ),
        known.name, recorded_name
    ) AS name
FROM recorded
LEFT JOIN (VALUES
    (9, 0, 104, 64, 'AMD Instinct MI210 or MI250'),
    (9, 4, 304, 192, 'AMD Instinct MI300X'),
    (9, 4, 304, 256, 'AMD Instinct MI325X'),
    (9, 5, 256, 288, 'AMD Instinct MI350X or MI355X'),
    -- Each of these comes in several forms, whose peaks differ.
    (7, 0, 80, 16, 'NVIDIA V100'),
    (7, 0, 80, 32, 'NVIDIA V100'),
    (8, 0, 108, 40, 'NVIDIA A100'),
    (8, 0, 108, 80, 'NVIDIA A100'),
    (9, 0, 132, 80, 'NVIDIA H100'),
    (10, 0, 148, 180, 'NVIDIA B200')
) AS known(major, minor, sms, gib, name)
    ON known.major = recorded.major AND known.minor = recorded.minor AND known.sms = recorded.sms
    AND abs(recorded.gib / known.gib - 1) < 0.1;
