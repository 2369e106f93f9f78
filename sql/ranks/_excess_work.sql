-- For each rank, the kernel or host op whose time a step most exceeds the other ranks' median.
-- Whatever only waits is left out. With no steps, the whole trace counts as one.
--
-- @scope: run
CREATE OR REPLACE VIEW _excess_work AS
WITH work AS (
    SELECT run, rank, name, step, sum(coalesce(self_ns, dur_ns)) AS step_ns
    FROM events
    WHERE ts_ns IS NOT NULL AND marks_step IS NULL AND CASE
        WHEN kind IN ('kernel', 'memcpy', 'memset') THEN kernel_class(kind, name) <> 'communication'
        WHEN kind = 'runtime' THEN NOT regexp_matches(name, '(?i)Synchronize|Memcpy|Launch|Wait|Query')
        ELSE kind IN ('op', 'annotation')
            AND NOT regexp_matches(name, '^(gloo:|nccl:|c10d::|record_param_comms)')
    END
    GROUP BY run, rank, name, step
),
step_counts AS (
    SELECT run, rank, count(marks_step) AS step_count, count(*) OVER others AS other_ranks
    FROM events
    GROUP BY run, rank
    WINDOW others AS (
        PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),
typical AS (
    SELECT
        run, rank, name, other_ranks,
        -- The median passes over a one-off, unless the name is missing from most steps.
        if(2 * count(*) > step_count, median(step_ns), sum(step_ns) / step_count) AS step_ns
    FROM work
    JOIN step_counts USING (run, rank)
    WHERE step IS NOT NULL OR step_count = 0
    GROUP BY run, rank, name, step_count, other_ranks
),
compared AS (
    SELECT
        run, rank, name,
        step_ns - if(2 * count(*) OVER others >= other_ranks, median(step_ns) OVER others, 0)
            AS excess_ns
    FROM typical
    WINDOW others AS (
        PARTITION BY run, name
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
)
SELECT run, rank, arg_max(name, (excess_ns, name)) AS cause, max(excess_ns)::BIGINT AS cause_ns
FROM compared
WHERE excess_ns > 0
GROUP BY run, rank;
