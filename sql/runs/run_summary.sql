-- When each run was recorded, on what, and how fast it was. One row per run.
--
-- run       VARCHAR  The run.
-- start_ns  BIGINT   Start of its first event.
-- ranks     BIGINT   Ranks that it holds.
-- device    VARCHAR  Its accelerators' names; NULL if its traces name none.
-- steps     BIGINT   Steps that were found.
-- step_ns   BIGINT   Period of its typical step; NULL with no steps.
--
-- @scope: runs
-- @order: start_ns, run
CREATE OR REPLACE VIEW run_summary AS
SELECT run, start_ns, ranks, device, coalesce(steps, 0) AS steps, step_ns
FROM (SELECT run, min(start_ns) AS start_ns, count(*) AS ranks FROM ranks GROUP BY run)
LEFT JOIN (
    SELECT run, string_agg(DISTINCT device, ', ' ORDER BY device) AS device FROM _device_names GROUP BY run
) USING (run)
LEFT JOIN (SELECT run, count(DISTINCT step) AS steps FROM _step_marks GROUP BY run) USING (run)
LEFT JOIN (SELECT run, step_ns FROM _run_steps WHERE is_main) USING (run);
