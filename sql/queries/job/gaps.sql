-- The idle time in a $step's period by cause, as the mean over devices; with NULL, in the whole trace.
WITH bounds AS (SELECT min(from_ns) AS from_ns, min(finish_ns) AS to_ns FROM _step_periods WHERE step = $step)
SELECT
    cause, sum(least(ts_ns + dur_ns, to_ns) - greatest(ts_ns, from_ns))
        / (SELECT count(DISTINCT device) FROM events WHERE _is_device_work(kind)) AS total_ns
FROM _gap_causes, bounds
WHERE least(ts_ns + dur_ns, to_ns) > greatest(ts_ns, from_ns)
GROUP BY cause
ORDER BY total_ns DESC, cause
