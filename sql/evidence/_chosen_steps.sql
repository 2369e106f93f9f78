-- The step of each rank that findings describe: its typical one. The diagnosis of a run of several
-- ranks puts `_run_chosen_steps` in its place, to replay one step across them all.
CREATE OR REPLACE VIEW _chosen_steps AS
SELECT run, rank, step, batch_type, ts_ns, from_ns, finish_ns
FROM _step_periods JOIN (SELECT run, rank, step FROM _typical_step) AS typical USING (run, rank, step)
-- Of two with one number, the replay takes the first.
QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY ts_ns) = 1;
