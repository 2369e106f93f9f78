-- Where the events at the ends of the arrows lie in the written trace.
SELECT
    rank, event_id, pid, tid, if($is_replayed, drawn.ts_ns, stored.ts_ns - offset_ns) AS first_ns,
    first_ns + greatest(coalesce(if($is_replayed, drawn.dur_ns, stored.dur_ns), 0) - 1, 0) AS last_ns
FROM events AS stored JOIN clocks USING (rank) LEFT JOIN drawn_events AS drawn USING (rank, event_id)
WHERE (rank, event_id) IN (
    SELECT from_rank, from_event_id FROM drawn_edges UNION ALL SELECT to_rank, to_event_id FROM drawn_edges)
