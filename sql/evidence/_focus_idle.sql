-- The rows of `_idle_causes` in a rank's focus.
CREATE OR REPLACE VIEW _focus_idle AS
SELECT idle.* FROM _idle_causes AS idle JOIN _focus AS focus USING (run, rank)
WHERE focus.step IS NULL OR focus.step = idle.step;
