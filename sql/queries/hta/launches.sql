-- Each kernel, and if $memory each copy and memset, beside its launch.
SELECT
    coalesce(correlation, -1) AS correlation, launch_dur_ns / 1000 AS cpu_duration,
    dur_ns / 1000 AS gpu_duration, delay_ns / 1000 AS launch_delay
FROM launch_delays
JOIN (
    SELECT event_id, correlation FROM events
    WHERE kind = 'kernel' OR $memory AND kind IN ('memcpy', 'memset')
) USING (event_id)
ORDER BY launch_id, event_id
