-- Which kernels, copies and memsets take the device time. One row per class and name.
--
-- class     VARCHAR  `compute`, `communication` or `memory`.
-- name      VARCHAR  Name as recorded.
-- calls     BIGINT   Number of executions.
-- total_ns  BIGINT   Summed duration; overlapping streams each count.
-- mean_ns   DOUBLE   Mean duration.
-- p50_ns    DOUBLE   Median duration.
-- max_ns    BIGINT   Longest duration.
-- pct       DOUBLE   Part of the rank's summed device time, from 0 to 100; NULL if that is 0.
-- category  VARCHAR  As in `gpu_events`; `other` if its calls differ, by the ops that launched them.
--
-- @needs: device
-- @order: total_ns DESC, name
CREATE OR REPLACE VIEW kernel_breakdown AS
WITH per_name AS (
    SELECT
        run, rank, class, name,
        count(*) AS calls,
        sum(dur_ns)::BIGINT AS total_ns,
        median(dur_ns) AS p50_ns,
        max(dur_ns) AS max_ns,
        if(min(category) = max(category), min(category), 'other') AS category
    FROM _categorized
    GROUP BY run, rank, class, name
)
SELECT
    run, rank, class, name, calls, total_ns, total_ns / calls AS mean_ns, p50_ns, max_ns,
    100 * total_ns / nullif(total_ns + coalesce(sum(total_ns) OVER others, 0), 0) AS pct,
    category
FROM per_name
-- DuckDB turns a window over the whole partition into a join that a filter cannot pass.
WINDOW others AS (
    PARTITION BY run, rank
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
);
