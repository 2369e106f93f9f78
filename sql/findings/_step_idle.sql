-- `_idle_causes` over the steps that are like a rank's typical one, and how many those are. With no
-- steps, over the whole trace.
CREATE OR REPLACE VIEW _step_idle AS
WITH alike AS (
    SELECT DISTINCT run, rank, step, samples
    FROM (
        SELECT run, rank, step, batch_type, count(*) OVER same AS samples, sum(period_ns) OVER same AS total_ns
        FROM _steady_steps
        WINDOW same AS (PARTITION BY run, rank, batch_type)
    )
    QUALIFY rank() OVER (PARTITION BY run, rank ORDER BY total_ns DESC, batch_type) = 1
)
SELECT run, rank, device, cause, sync_id, gaps, dur_ns, coalesce(samples, 1) AS samples
FROM _idle_causes
JOIN _step_counts USING (run, rank)
LEFT JOIN alike USING (run, rank, step)
WHERE samples IS NOT NULL OR step_count = 0;
