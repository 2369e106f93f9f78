-- When the device finishes what was launched from $1 until $2.
SELECT max(ts_ns + dur_ns) FROM _device_events
WHERE launch_id IN (SELECT event_id FROM events WHERE kind = 'runtime' AND ts_ns >= $1 AND ts_ns < $2)
