-- For how long each device had any event, any kernel, compute or communication running.
CREATE OR REPLACE VIEW _device_busy AS
WITH covered AS (
    SELECT
        run, rank, device, ts_ns, end_ns,
        _newly_covered(ts_ns, end_ns, max(end_ns) OVER earlier) AS busy_ns,
        _newly_covered(ts_ns, kernel_end_ns, max(kernel_end_ns) OVER earlier) AS kernel_ns,
        _newly_covered(ts_ns, compute_end_ns, max(compute_end_ns) OVER earlier) AS compute_ns,
        _newly_covered(ts_ns, communication_end_ns, max(communication_end_ns) OVER earlier)
            AS communication_ns
    FROM _gpu_spans
    WINDOW earlier AS (
        PARTITION BY run, rank, device ORDER BY ts_ns
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    run, rank, device,
    max(end_ns) - min(ts_ns) AS span_ns,
    sum(busy_ns)::BIGINT AS busy_ns,
    sum(kernel_ns)::BIGINT AS kernel_ns,
    sum(compute_ns)::BIGINT AS compute_ns,
    sum(communication_ns)::BIGINT AS communication_ns
FROM covered
GROUP BY run, rank, device;
