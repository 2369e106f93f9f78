-- Which kinds of work take the device time. One row per category.
--
-- category  VARCHAR  As in `gpu_events`.
-- calls     BIGINT   Number of kernels, copies and memsets.
-- total_ns  BIGINT   Summed duration; overlapping streams each count.
-- pct       DOUBLE   Part of the rank's summed device time, from 0 to 100; NULL if that is 0.
--
-- @needs: device
-- @order: total_ns DESC, category
CREATE OR REPLACE VIEW category_breakdown AS
WITH per_category AS (
    SELECT run, rank, category, count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns
    FROM _categorized
    GROUP BY run, rank, category
)
SELECT
    run, rank, category, calls, total_ns,
    100 * total_ns / nullif(total_ns + coalesce(sum(total_ns) OVER others, 0), 0) AS pct
FROM per_category
-- DuckDB turns a window over the whole partition into a join that a filter cannot pass.
WINDOW others AS (
    PARTITION BY run, rank
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
);
