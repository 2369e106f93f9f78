-- How much of the device time `op_roofline` has FLOPs for. One row per rank that has input shapes
-- and device events.
--
-- gpu_ns         BIGINT  Summed duration of kernels, copies and memsets.
-- covered_ns     BIGINT  The part launched beneath an op whose FLOPs are known.
-- uncovered_ns   BIGINT  The rest, such as collectives, custom kernels and graphs with no capture.
-- uncovered_pct  DOUBLE  The rest as a part of `gpu_ns`, from 0 to 100; NULL if that is 0.
--
-- @needs: device, shapes
CREATE OR REPLACE VIEW roofline_coverage AS
SELECT
    run, rank, gpu_ns,
    coalesce(known_ns, 0) AS covered_ns,
    gpu_ns - covered_ns AS uncovered_ns,
    100 * uncovered_ns / nullif(gpu_ns, 0) AS uncovered_pct
FROM (SELECT run, rank, sum(dur_ns)::BIGINT AS gpu_ns FROM _device_events GROUP BY ALL)
JOIN (
    SELECT DISTINCT run, rank FROM events WHERE coalesce(input_dims, op_info ->> 'input_dims') IS NOT NULL
) USING (run, rank)
LEFT JOIN (
    SELECT run, rank, sum(gpu_ns)::BIGINT AS known_ns
    FROM _op_costs WHERE flops IS NOT NULL GROUP BY ALL
) USING (run, rank);
