-- `_idle_causes` over the steps that are like a rank's typical one, and how many those are. With no
-- steps, over the whole trace.
CREATE OR REPLACE VIEW _step_idle AS
WITH alike AS (
    SELECT steady.run, steady.rank, steady.step, any_value(samples) AS samples
    FROM _steady_steps AS steady
    JOIN _typical_step AS typical ON typical.run = steady.run AND typical.rank = steady.rank
        AND typical.batch_type IS NOT DISTINCT FROM steady.batch_type
    GROUP BY ALL
)
SELECT run, rank, device, cause, sync_id, gaps, dur_ns, coalesce(samples, 1) AS samples
FROM _idle_causes
JOIN _step_counts USING (run, rank)
LEFT JOIN alike USING (run, rank, step)
WHERE samples IS NOT NULL OR step_count = 0;
