-- The fields of each rank's `Window` over the steps $1 to $2. Of two with one number, the first counts.
SELECT
    rank, least(min(ts_ns), min(from_ns)) AS since_ns, min(from_ns) AS start_ns,
    max(done_ns) AS host_end_ns, max(finish_ns) AS end_ns,
    list(event_id) AS matches, list(step) AS steps
FROM (
    FROM _step_periods WHERE step BETWEEN $1 AND $2
    QUALIFY row_number() OVER (PARTITION BY rank, step ORDER BY ts_ns) = 1
)
GROUP BY rank
ORDER BY rank
