-- Each problem of a run's traces, the gravest first, in the words of its lowest rank.
SELECT
    problem, min(severity) AS severity, count(DISTINCT rank) AS ranks, min(rank) AS rank,
    arg_min(message, rank) AS message
FROM trace_health WHERE run = $run
GROUP BY problem
ORDER BY
    list_position(['error', 'warning', 'info'], min(severity)),
    problem NOT IN ('truncated', 'damaged'), max(dur_ns) DESC NULLS LAST,
    problem = 'no_shapes', problem
