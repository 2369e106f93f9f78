-- Each step, as the mean over ranks.
SELECT
    step, min(batch_type) AS batch_type, avg(period_ns)::BIGINT AS period_ns, avg(dur_ns)::BIGINT AS host_ns,
    avg(COLUMNS('^(span|compute|exposed_.*|idle)_ns$$'))::BIGINT
FROM steps WHERE $here AND period_ns IS NOT NULL
GROUP BY step ORDER BY step
