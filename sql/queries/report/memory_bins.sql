-- Memory in use, in a thousand bins. Each keeps its highest and its last value, so no peak is lost.
SELECT device_type, device, bool_or(is_relative) AS is_relative,
    arg_max(at_ns, allocated_bytes) AS peak_ns, max(allocated_bytes) AS peak_bytes,
    max(at_ns) AS last_ns, arg_max(allocated_bytes, (at_ns, event_id)) AS last_bytes,
    max(reserved_bytes) AS reserved_bytes
FROM (
    SELECT *, ts_ns - min(ts_ns) OVER () AS at_ns,
        max(ts_ns) OVER () - min(ts_ns) OVER () AS span_ns
    FROM memory_timeline WHERE $here
        AND ts_ns IS NOT NULL AND allocated_bytes IS NOT NULL
)
GROUP BY device_type, device, at_ns // (span_ns // 1_000 + 1)
ORDER BY device_type = 'cpu', device_type, device, last_ns
