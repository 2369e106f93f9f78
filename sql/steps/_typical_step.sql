-- Each rank's typical step.
--
-- @keep: most findings use it
CREATE OR REPLACE VIEW _typical_step AS
WITH steady AS NOT MATERIALIZED (FROM _steady_steps)
FROM _median_steps('steady') WHERE is_main;
