-- The labels that you gave runs, with `--tag` or `tracewh tag`. One row per run and key.
--
-- run    VARCHAR  The run.
-- key    VARCHAR  The tag's key.
-- value  VARCHAR  Its value.
--
-- @scope: runs
-- @order: run, key
CREATE OR REPLACE VIEW run_tags AS
SELECT run, key, value FROM _tags;
