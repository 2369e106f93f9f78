-- The idle time of a $step by cause, as the mean over devices; with NULL, of the whole trace.
WITH idle AS (
    FROM _idle_causes WHERE $step IS NULL OR step = $step
    UNION ALL BY NAME FROM _outer_idle WHERE step = $step
)
SELECT
    replace(cause, 'launch_delay', 'queued') AS cause,
    sum(dur_ns) / (SELECT count(DISTINCT device) FROM idle) AS total_ns
FROM idle
GROUP BY 1
ORDER BY total_ns DESC, 1
