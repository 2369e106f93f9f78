-- This goes on from `WITH drawn AS (events.sql),` and gives the blocks of a timeline, with the path's
-- `segments` among them. Past the budget, the shortest events of a kind are merged: leaving them out
-- would look like idleness.
spans AS MATERIALIZED (
    SELECT *, ts_ns + dur_ns AS end_ns
    FROM (
        SELECT
            rank, 1 AS side, concat(pid, ' ', tid) AS track, concat('thread ', tid) AS label, depth, name,
            if(_is_host_collective(name), 'communication', kind) AS class, ts_ns, dur_ns, event_id
        FROM drawn WHERE depth IS NOT NULL
        UNION ALL
        SELECT
            rank, 2, concat('GPU ', drawn.device, ' stream ', drawn.stream) AS track, track, 0, drawn.name,
            class, drawn.ts_ns, drawn.dur_ns, event_id
        FROM drawn JOIN _device_events USING (rank, event_id)
        UNION ALL
        SELECT rank, 0, '', 'critical path', 0, name, bound_by, ts_ns - $start, dur_ns, event_id FROM segments
    )
),
tracks AS (
    SELECT rank, side, track, (sum((side > 0)::INTEGER) OVER ())::BIGINT AS tracks
    FROM spans LEFT JOIN waits USING (rank, event_id)
    GROUP BY rank, side, track
    -- Gloo's threads are often idle, but they are where the waits show.
    QUALIFY count(wait_ns) > 0 OR row_number() OVER (
        PARTITION BY rank, side ORDER BY sum(least(end_ns, $window_ns) - greatest(ts_ns, 0)) DESC, track
    ) <= if(side = 1, $threads, $streams)
),
marked AS (
    SELECT
        *, (rank, event_id) IN (SELECT (rank, event_id) FROM segments WHERE event_id IS NOT NULL) AS on_path,
        -- The path has half as much room again, or its gaps could crowd out every event.
        if(side = 0, 2, 1) * row_number() OVER (
            PARTITION BY rank, side = 0 ORDER BY wait_ns IS NULL, dur_ns DESC, ts_ns, side, event_id
        ) AS place
    FROM spans
    JOIN tracks USING (rank, side, track)
    LEFT JOIN (SELECT rank, event_id, bit_or(bit) AS lit FROM lit GROUP BY ALL) USING (rank, event_id)
    LEFT JOIN waits USING (rank, event_id)
)
SELECT
    rank, side, track, label, depth, tracks, class, arg_min(name, place) AS name,
    arg_min_null(event_id, place) AS event_id, min(ts_ns) AS ts_ns, max(end_ns) - min(ts_ns) AS width_ns,
    sum(dur_ns)::BIGINT AS dur_ns, count(*) AS events, coalesce(bool_or(on_path), false)::TINYINT AS on_path,
    coalesce(bit_or(lit), 0) AS lit,
    if(events = 1 AND side > 0, max(wait_ns), NULL) AS wait_ns, max(last_rank) AS last_rank
FROM marked
GROUP BY
    rank, side, track, label, depth, tracks, class,
    if(place <= if(rank = $own, $own_spans, $other_spans), -place, ts_ns // ($window_ns // $bins + 1))
