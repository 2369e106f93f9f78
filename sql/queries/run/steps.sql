-- Each step's times, as the mean over ranks.
SELECT step, min(batch_type) AS batch_type, avg(COLUMNS('^(period|dur|span|compute|exposed_.*|idle)_ns$'))
FROM steps GROUP BY step ORDER BY step
