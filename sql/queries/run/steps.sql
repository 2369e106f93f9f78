-- Each step's times, as the mean over ranks.
SELECT step, avg(COLUMNS('^(dur|span|compute|exposed_.*|idle)_ns$')) FROM steps GROUP BY step ORDER BY step
