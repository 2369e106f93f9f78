-- A rank's spans as HTA has them, in microseconds from $start.
SELECT
    event_id AS "index", name AS s_name, cat AS s_cat, pid, tid,
    (ts_ns - $start) / 1000 AS ts, dur_ns / 1000 AS dur,
    (ts_ns + dur_ns - $start) / 1000 AS "end",
    coalesce(stream, -1) AS stream, coalesce(correlation, -1) AS correlation,
    coalesce(external_id, -1) AS external_id,
    if(EXISTS (FROM _step_marks WHERE source = 'profiler'), coalesce(step, -1), -1) AS iteration
FROM events
WHERE ts_ns IS NOT NULL AND dur_ns IS NOT NULL AND cat IS DISTINCT FROM 'Trace'
ORDER BY event_id
