-- The typical step, whose time is the median on the host: of each rank, and with no rank, of the run.
--
-- @scope: run
CREATE OR REPLACE VIEW _typical_step AS
SELECT
    run, rank, median(dur_ns) AS step_ns, max(dur_ns) AS slowest_ns, count(*) AS marks,
    count(DISTINCT step) AS steps
FROM _step_marks
GROUP BY run, ROLLUP (rank);
