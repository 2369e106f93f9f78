-- The steps that a diff compares, and how long each took. A server's are of one $batch_type.
SELECT rank, step, count(*) AS repeats, sum(period_ns)::BIGINT AS ns
FROM _steady_steps
WHERE batch_type IS NOT DISTINCT FROM $batch_type::VARCHAR
GROUP BY rank, step
