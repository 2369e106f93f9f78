-- The idle time between two instants by cause, as the mean over devices. A NULL sets no bound.
WITH clipped AS (
    SELECT cause, least(ts_ns + dur_ns, $to_ns::BIGINT) - greatest(ts_ns, $from_ns::BIGINT) AS dur_ns
    FROM _gap_causes
)
SELECT cause, sum(dur_ns) / (SELECT count(DISTINCT device) FROM _device_events) AS total_ns
FROM clipped
WHERE dur_ns > 0
GROUP BY cause
ORDER BY total_ns DESC, cause
