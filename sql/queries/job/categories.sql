-- The device work of a $step by category; with NULL, of the whole trace.
SELECT category, sum(dur_ns)::BIGINT AS total_ns FROM gpu_events
WHERE $step IS NULL OR step = $step
GROUP BY category
HAVING total_ns > 0
ORDER BY total_ns DESC, category
