-- The durations under each name: of device work by class, or of the annotations of a $kind.
SELECT
    rank, class, coalesce(name, '') AS name, count(*) AS calls, sum(dur_ns)::BIGINT AS total_ns,
    max(dur_ns) AS max_ns, min(dur_ns) AS min_ns, var_pop(dur_ns) * count(*) AS squares
FROM (
    SELECT rank, class, name, dur_ns FROM _device_events WHERE $kind = 'device'
    UNION ALL
    SELECT rank, kind, name, dur_ns FROM events WHERE kind = $kind AND dur_ns IS NOT NULL
)
GROUP BY ALL ORDER BY total_ns DESC, name
