-- The spans of a window, with the path's `segments` among them. Times count from the window's
-- start, as epoch nanoseconds do not fit a JavaScript number. Past the budget, the shortest events
-- are merged: leaving them out would look like idleness.
WITH spans AS MATERIALIZED (
    SELECT * REPLACE (greatest(ts_ns, $start) - $start AS ts_ns),
        least(ts_ns + dur_ns, $end) - $start AS end_ns
    FROM (
        SELECT 1 AS side, concat(pid, ' ', coalesce(true_tid, tid)) AS track,
            concat('thread ', coalesce(true_tid, tid)) AS label, depth,
            name, kind AS class, ts_ns, dur_ns, event_id
        FROM events WHERE tree_index IS NOT NULL AND depth < $depth
        UNION ALL
        SELECT 2, concat('GPU ', device, ' stream ', stream) AS track, track, 0,
            name, class, ts_ns, dur_ns, event_id
        FROM _device_events
        UNION ALL
        SELECT 0, '', 'critical path', 0, name, bound_by, ts_ns, dur_ns, NULL FROM segments
    ) WHERE ts_ns < $end AND ts_ns + dur_ns > $start
), tracks AS (
    SELECT side, track, count(*) OVER () AS tracks FROM spans GROUP BY side, track
    QUALIFY row_number() OVER (
        PARTITION BY side ORDER BY sum(end_ns - ts_ns) DESC, track
    ) <= if(side = 1, $threads, $streams)
), sized AS (
    SELECT *, row_number() OVER (ORDER BY dur_ns DESC, ts_ns, event_id) AS place,
        coalesce(event_id IN (SELECT event_id FROM segments), false) AS on_path
    FROM spans JOIN tracks USING (side, track)
)
SELECT side, track, label, depth, tracks, arg_max(name, dur_ns) AS name,
    arg_max(class, dur_ns) AS class, min(ts_ns) AS ts_ns, max(end_ns) - min(ts_ns) AS width_ns,
    sum(dur_ns)::BIGINT AS dur_ns, count(*) AS events, bool_or(on_path) AS on_path
FROM sized
GROUP BY side, track, label, depth, tracks, if(place <= $spans, -place, ts_ns // $bin_ns)
ORDER BY side, track, depth, ts_ns
