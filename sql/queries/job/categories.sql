-- The device work of a $step by category, as the mean over devices; with NULL, of the whole trace.
WITH work AS (SELECT device, category, dur_ns FROM _categorized WHERE $step IS NULL OR step = $step)
SELECT category, sum(dur_ns) / (SELECT count(DISTINCT device) FROM work) AS total_ns FROM work
GROUP BY category
HAVING total_ns > 0
ORDER BY total_ns DESC, category
