-- The time of each name in the runs' `typical` steps: on the mean device, and the host's own.
WITH work AS (FROM _categorized SEMI JOIN typical USING (run, rank, step)),
devices AS (SELECT run, count(DISTINCT device) AS devices FROM work GROUP BY run)
SELECT run, category, name, sum(dur_ns) / any_value(devices) AS ns
FROM work JOIN devices USING (run)
GROUP BY run, category, name
UNION ALL
SELECT run, NULL, name, sum(self_ns)
FROM (FROM events WHERE tree_index IS NOT NULL AND marks_step IS NULL AND step_info IS NULL)
SEMI JOIN typical USING (run, rank, step)
-- A wait grows with whatever it waits for.
WHERE NOT (kind = 'runtime' AND blocking_call(name) IS NOT NULL OR _is_host_collective(name))
GROUP BY run, name
