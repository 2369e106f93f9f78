-- The run's typical step on each rank, or a rank's own if it lacks that one.
--
-- @scope: run
CREATE OR REPLACE VIEW _run_chosen_steps AS
WITH candidates AS (
    SELECT run, rank, step, batch_type, ts_ns, from_ns, finish_ns, 1 AS choice
    FROM _step_periods JOIN (SELECT run, step FROM _run_steps WHERE is_main) USING (run, step)
    UNION ALL
    SELECT run, rank, step, batch_type, ts_ns, from_ns, finish_ns, 2 FROM _typical_step
)
SELECT * EXCLUDE (choice) FROM candidates
QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY choice, ts_ns) = 1;
