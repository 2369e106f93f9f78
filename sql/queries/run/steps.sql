-- Each step's times, as the mean over ranks.
SELECT *
FROM (SELECT step, min(batch_type) AS batch_type, avg(period_ns) AS period_ns FROM _step_periods GROUP BY step)
JOIN (SELECT step, avg(COLUMNS('^(dur|span|compute|exposed_.*|idle)_ns$')) FROM steps GROUP BY step) USING (step)
ORDER BY step
