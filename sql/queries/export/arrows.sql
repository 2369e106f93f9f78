-- The two ends of a flow for each of the `drawn_edges`, inside their `slices`. Perfetto binds a
-- flow's end to the slice that is open at its time, which one that ends just then is not. It also
-- drops a flow that finishes before it starts, which a nudge must not cause.
WITH placed AS (
    SELECT edge.*, a AS tail, b AS head,
        greatest(a.first_ns, least(from_ts_ns, a.last_ns, b.last_ns)) AS start_ns,
        least(b.last_ns, greatest(to_ts_ns, b.first_ns, start_ns)) AS finish_ns
    FROM drawn_edges AS edge
    JOIN slices AS a ON a.rank = from_rank AND a.event_id = from_event_id
    JOIN slices AS b ON b.rank = to_rank AND b.event_id = to_event_id
), ends AS (
    SELECT *, 's' AS ph, NULL AS bp, tail AS slice, start_ns AS ts_ns FROM placed
    UNION ALL SELECT *, 'f', 'e', head, finish_ns FROM placed
)
SELECT slice.rank, slice.event_id AS slice_id, slice.pid, slice.tid, ph, bp, ts_ns, id, kind::VARCHAR AS cat,
    'critical_path' AS name,
    json_object('critical', critical::INTEGER, 'inferred', inferred, 'weight_ns', weight_ns)
        ::VARCHAR AS args
FROM ends ORDER BY id, ph DESC
