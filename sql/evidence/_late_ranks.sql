-- How each rank compares with the others in each steady step: how `late_ns` it was for a collective at
-- most, how much more work it had, and how many times as large its inputs were.
--
-- @scope: run
CREATE OR REPLACE VIEW _late_ranks AS
WITH arrivals AS (
    SELECT run, rank, step, median(dur_ns) OVER others - dur_ns AS late_ns
    FROM _matched_collectives
    WHERE has_wait AND is_rendezvous
    WINDOW others AS (
        PARTITION BY run, match_key ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
)
SELECT
    run, rank, step, period_ns, late_ns, shape,
    device_ns - median(device_ns) OVER others AS more_device_ns, op_ns - median(op_ns) OVER others AS more_op_ns,
    elements / nullif(median(elements) OVER others, 0) AS input_ratio,
    arg_min(shape, elements) OVER others AS other_shape
FROM _step_loads
JOIN (SELECT run, rank, step, max(late_ns) AS late_ns FROM arrivals GROUP BY ALL) AS lateness USING (run, rank, step)
WINDOW others AS (PARTITION BY run, step ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW);
