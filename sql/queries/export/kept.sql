-- The entries that belong to the `chosen` steps. An event with no step, such as a kernel whose launch
-- was not recorded, goes by its time. The device's annotations go with the work under them, and a flow
-- with the events at both its ends.
WITH spans AS (
    SELECT rank, event_id, kind, pid, tid, ts_ns, ts_ns + coalesce(dur_ns, 0) AS end_ns, step, launch_id
    FROM events
), work AS (
    FROM spans SEMI JOIN chosen USING (rank, step) WHERE kind != 'gpu_annotation'
    UNION ALL
    SELECT spans.* FROM spans JOIN chosen ON chosen.rank = spans.rank AND ts_ns >= from_ns AND ts_ns < to_ns
    WHERE spans.step IS NULL AND launch_id IS NULL AND kind NOT IN ('gpu_annotation', 'metadata')
), reaches AS (
    SELECT rank, pid, tid, ts_ns, max(max(greatest(end_ns, ts_ns + 1)))
        OVER (PARTITION BY rank, pid, tid ORDER BY ts_ns) AS reach_ns
    FROM work WHERE ts_ns IS NOT NULL GROUP BY rank, pid, tid, ts_ns
), ends AS (
    SELECT f.rank, event_id, cat, flow_id, ph, coalesce(f.ts_ns < reach_ns, false) AS is_bound
    FROM flows AS f
    ASOF LEFT JOIN reaches AS r ON f.rank = r.rank AND f.pid = r.pid AND f.tid = r.tid AND f.ts_ns >= r.ts_ns
)
SELECT rank, event_id FROM work
UNION SELECT rank, event_id FROM spans WHERE kind = 'metadata'
UNION (
    SELECT a.rank, event_id FROM (FROM spans WHERE kind = 'gpu_annotation') AS a
    ASOF JOIN reaches AS r ON a.rank = r.rank AND a.pid = r.pid AND a.tid = r.tid AND a.end_ns > r.ts_ns
    WHERE reach_ns > a.ts_ns
) UNION (
    SELECT frames.rank, event_id FROM frames
    JOIN chosen ON chosen.rank = frames.rank AND ts_ns < to_ns AND ts_ns + greatest(dur_ns, 1) > from_ns
) UNION (
    SELECT rank, event_id FROM ends WINDOW flow AS (PARTITION BY rank, cat, flow_id)
    QUALIFY bool_and(is_bound) OVER flow
        AND bool_or(ph = 's') OVER flow AND bool_or(ph = 'f') OVER flow
)
