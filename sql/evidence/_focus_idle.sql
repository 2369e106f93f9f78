-- The rows of `_idle_causes` and `_outer_idle` in a rank's focus.
--
-- @keep: the host's findings share it
CREATE OR REPLACE VIEW _focus_idle AS
SELECT idle.* REPLACE (idle.dur_ns // coalesce(repeats, 1) AS dur_ns)
FROM (FROM _idle_causes UNION ALL BY NAME FROM _outer_idle) AS idle
LEFT JOIN _step_repeats USING (run, rank, step)
JOIN _focus AS focus USING (run, rank)
WHERE focus.step IS NULL OR focus.step = idle.step;
