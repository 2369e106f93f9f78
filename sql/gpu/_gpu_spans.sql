-- Device events with their end repeated for each set of classes whose union is measured.
CREATE OR REPLACE VIEW _gpu_spans AS
SELECT
    run, rank, device, step, ts_ns,
    ts_ns + dur_ns AS end_ns,
    CASE WHEN class = 'compute' THEN ts_ns + dur_ns END AS compute_end_ns,
    CASE WHEN class = 'communication' THEN ts_ns + dur_ns END AS communication_end_ns,
    CASE WHEN class IN ('compute', 'communication') THEN ts_ns + dur_ns END AS kernel_end_ns
FROM _device_events;
