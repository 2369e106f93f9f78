-- How busy and how full each device is. One row per device that ran a kernel, communication
-- included. Only time inside the span counts. Percentages run from 0 to 100.
--
-- device             BIGINT  The device.
-- span_ns            BIGINT  First to last of `step_categories`; without steps, the whole trace.
-- kernel_ns          BIGINT  Time with any kernel running.
-- utilization_pct    DOUBLE  That time's part of the span.
-- sm_efficiency_pct  DOUBLE  Mean over the span of the running kernels' blocks per SM, capped at 1;
--     NULL unless every kernel records that.
-- occupancy_pct      DOUBLE  Estimated occupancy by duration, over the kernels that record it.
-- tensor_core_pct    DOUBLE  Part of summed kernel time in kernels that `uses_tensor_cores` names.
--
-- @needs: device
-- @order: device
CREATE OR REPLACE VIEW gpu_utilization AS
WITH bounds AS (
    SELECT
        run, rank, coalesce(min(from_ns), min(start_ns)) AS first_ns,
        coalesce(max(to_ns), max(end_ns)) AS last_ns
    FROM ranks
    LEFT JOIN _step_windows USING (run, rank)
    GROUP BY run, rank
),
edges AS (
    SELECT
        run, rank, device, last_ns - first_ns AS span_ns, occupancy_pct,
        is_tensor,
        -- An integer, so that a running sum returns to exactly 0.
        CASE WHEN blocks_per_sm > 0 THEN (least(blocks_per_sm, 1) * 1e9)::BIGINT END AS filled,
        greatest(0, least(ts_ns + dur_ns, last_ns) - greatest(ts_ns, first_ns)) AS inside_ns,
        least(greatest(unnest([ts_ns, ts_ns + dur_ns]), first_ns), last_ns) AS at_ns,
        unnest([1, -1]) AS change
    FROM _kernel_loads
    JOIN bounds USING (run, rank)
),
slices AS (
    SELECT
        *, coalesce(lead(at_ns) OVER so_far - at_ns, 0) AS ns,
        sum(change) OVER so_far AS running, sum(change * filled) OVER so_far / 1e9 AS all_filled
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank, device ORDER BY at_ns ROWS UNBOUNDED PRECEDING)
)
SELECT
    run, rank, device, span_ns,
    sum(if(running > 0, ns, 0))::BIGINT AS kernel_ns,
    100 * kernel_ns / nullif(span_ns, 0) AS utilization_pct,
    CASE
        WHEN count(filled) = count(*) THEN 100 * sum(least(all_filled, 1) * ns) / nullif(span_ns, 0)
    END AS sm_efficiency_pct,
    _weighted_mean(occupancy_pct, inside_ns) AS occupancy_pct,
    _weighted_mean(100 * is_tensor::INTEGER, inside_ns) AS tensor_core_pct
FROM slices
GROUP BY run, rank, device, span_ns;
