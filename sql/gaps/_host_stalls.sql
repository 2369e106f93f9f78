-- A rank's time in numbered stretches, each with what kept the host from launching, if the trace
-- shows more than its ordinary work.
CREATE OR REPLACE VIEW _host_stalls AS
WITH outermost AS (
    SELECT run, rank, ts_ns, dur_ns FROM events WHERE depth = 0 AND tree_index IS NOT NULL
    UNION ALL
    SELECT run, rank, ts_ns, dur_ns FROM frames WHERE depth = 0 AND ts_ns IS NOT NULL
),
-- Where several hold at once, the lowest `place` counts.
claims AS NOT MATERIALIZED (
    SELECT run, rank, event_id, ts_ns, ts_ns + dur_ns AS end_ns, 'profiler' AS cause, 1 AS place
    FROM events
    WHERE kind = 'other' AND cat = 'overhead' AND NOT regexp_matches(name, 'Command Buffer Full|Loading$')
    UNION ALL
    SELECT run, rank, event_id, ts_ns, end_ns, 'warm_up', 2 FROM _warm_ups
    UNION ALL
    SELECT run, rank, event_id, ts_ns, ts_ns + dur_ns, 'garbage_collection', 3 FROM frames
    WHERE name = 'Python GC'
    UNION ALL
    SELECT
        run, rank, event_id, ts_ns, ts_ns + dur_ns,
        if(_is_loader(name), 'data_loading', 'garbage_collection'), if(_is_loader(name), 4, 3)
    FROM events WHERE name = 'Python GC' OR _is_loader(name) AND tree_index IS NOT NULL
    UNION ALL
    -- Python's own work between ops is not recorded either, but is seldom this long.
    SELECT run, rank, NULL, max(ts_ns + dur_ns) OVER earlier AS since_ns, ts_ns, 'unknown', 5
    FROM outermost
    WINDOW earlier AS (PARTITION BY run, rank ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY ts_ns - since_ns > 100_000_000
),
stretches AS NOT MATERIALIZED (
    SELECT
        run, rank, from_ns, row_number() OVER in_time AS stretch, lead(from_ns) OVER in_time AS to_ns
    FROM (SELECT DISTINCT run, rank, unnest([ts_ns, end_ns]) AS from_ns FROM claims WHERE end_ns > ts_ns)
    WINDOW in_time AS (PARTITION BY run, rank ORDER BY from_ns)
),
claimed AS (
    SELECT
        claims.run, claims.rank, event_id, cause, place, end_ns - ts_ns AS dur_ns,
        unnest(range(first.stretch, after.stretch)) AS stretch
    FROM claims
    JOIN stretches AS first ON first.run = claims.run AND first.rank = claims.rank AND first.from_ns = ts_ns
    JOIN stretches AS after ON after.run = claims.run AND after.rank = claims.rank AND after.from_ns = end_ns
)
SELECT run, rank, stretch, from_ns, to_ns, cause, event_id
FROM stretches
LEFT JOIN claimed USING (run, rank, stretch)
QUALIFY row_number() OVER (PARTITION BY run, rank, stretch ORDER BY place, dur_ns DESC, event_id) = 1;
