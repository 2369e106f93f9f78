-- Each host event's context, with the device time that it launched itself; and a row for device
-- work with no launch. So the rows add up to all host and all device time.
CREATE OR REPLACE VIEW _context_times AS
WITH launched AS NOT MATERIALIZED (
    SELECT
        run, rank, if(launch_ts_ns IS NULL, NULL, launch_id) AS event_id,
        count(*) AS kernels, sum(dur_ns)::BIGINT AS gpu_ns
    FROM _launched
    GROUP BY ALL
)
SELECT
    run, rank, phase, module, source_line, step, kind = 'op' AS is_op, self_ns,
    coalesce(kernels, 0) AS kernels, coalesce(gpu_ns, 0) AS gpu_ns
FROM op_context
LEFT JOIN launched USING (run, rank, event_id)
UNION ALL
SELECT run, rank, 'no_launch', NULL, NULL, NULL, false, 0, kernels, gpu_ns
FROM launched
WHERE event_id IS NULL;
