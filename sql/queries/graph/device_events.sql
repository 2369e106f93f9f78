-- The device work that overlaps a stretch of one rank, as what is queued at its start does.
WITH work AS MATERIALIZED (FROM _device_events WHERE ts_ns <= $to_ns AND ts_ns + dur_ns >= $from_ns),
calls AS (
    SELECT event_id AS launch_id, ts_ns AS launch_ns FROM events
    WHERE event_id IN (SELECT launch_id FROM work)
)
SELECT
    event_id, name, device, stream, ts_ns, coalesce(true_end_ns - ts_ns, dur_ns) AS dur_ns, step,
    launch_id, launch_ns, (true_end_ns IS NOT NULL)::TINYINT AS is_cut,
    (class = 'communication')::TINYINT AS communicates, (kind = 'memcpy')::TINYINT AS is_copy
FROM work
LEFT JOIN calls USING (launch_id)
LEFT JOIN (SELECT event_id, true_end_ns FROM _outlasting('work')) USING (event_id)
ORDER BY device, stream, ts_ns, work.dur_ns, event_id
