-- The communication kernels of each step, numbered within their name.
CREATE OR REPLACE VIEW _step_kernels AS
SELECT
    run, rank, step, name, ts_ns, dur_ns,
    row_number() OVER (PARTITION BY run, rank, step, name ORDER BY launch_id, ts_ns) AS nth
FROM _device_events
WHERE class = 'communication' AND step IS NOT NULL;
