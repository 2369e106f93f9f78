-- The launch of each device event that a flow ends on. `input` has events, flow ends and calls.
SELECT work.event_id, min(calls.call_id), arg_min(calls.call_ts_ns, calls.call_id)
FROM (FROM input WHERE ph = 'X') AS work
JOIN (FROM input WHERE ph = 'f') AS finish USING (pid, tid, ts_ns)
JOIN (FROM input WHERE ph = 's') AS start ON start.flow_id = finish.flow_id
JOIN (FROM input WHERE call_id IS NOT NULL) AS calls ON calls.event_id = start.event_id
GROUP BY work.event_id
ORDER BY work.event_id
