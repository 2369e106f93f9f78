-- For each rank, the kernel or host op whose time per step most exceeds the other ranks' median.
--
-- @scope: run
CREATE OR REPLACE VIEW _excess_work AS
WITH peers AS (
    SELECT run, rank, count(*) OVER others AS other_ranks
    FROM _step_counts
    WINDOW others AS (
        PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),
compared AS (
    SELECT
        run, rank, name,
        step_ns - if(2 * count(*) OVER others >= other_ranks, median(step_ns) OVER others, 0)
            AS excess_ns
    FROM _typical_work
    JOIN peers USING (run, rank)
    WINDOW others AS (
        PARTITION BY run, name
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
)
SELECT run, rank, arg_max(name, (excess_ns, name)) AS cause, max(excess_ns)::BIGINT AS cause_ns
FROM compared
WHERE excess_ns > 0
GROUP BY run, rank;
