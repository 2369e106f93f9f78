-- Each sync record with its call's start, and that of the call that recorded its event.
WITH records AS MATERIALIZED (
    SELECT
        launch_id, device, stream, try_cast(args->>'wait_on_stream' AS BIGINT) AS source_stream,
        try_cast(args->>'wait_on_cuda_event_record_corr_id' AS BIGINT) AS recorded_by
    FROM (FROM events WHERE kind = 'sync' AND ts_ns BETWEEN $from_ns AND $to_ns)
    LEFT JOIN args USING (event_id)
),
recordings AS (
    SELECT correlation AS recorded_by, min(ts_ns) AS recorded_ns FROM events
    WHERE kind = 'runtime' AND correlation IN (SELECT recorded_by FROM records)
    GROUP BY correlation
)
SELECT records.launch_id, name, ts_ns AS call_ns, records.device, records.stream, source_stream, recorded_ns
FROM records
JOIN events ON events.event_id = records.launch_id AND events.ts_ns IS NOT NULL
LEFT JOIN recordings USING (recorded_by)
