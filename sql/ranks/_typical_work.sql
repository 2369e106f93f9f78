-- The time that each kernel or host op takes in a typical step. Whatever only waits is left out.
-- With no steps, the whole trace counts as one.
--
-- @partial: views across ranks read this in place of the events
CREATE OR REPLACE VIEW _typical_work AS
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
)
SELECT
    run, rank, name,
    -- The median passes over a one-off, unless the name is missing from most steps.
    if(2 * count(*) > step_count, median(step_ns), sum(step_ns) / step_count) AS step_ns
FROM work
JOIN _step_counts USING (run, rank)
WHERE step IS NOT NULL OR step_count = 0
GROUP BY run, rank, name, step_count;
