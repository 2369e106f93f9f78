-- What keeps a rank's host from launching, from each instant at which that changes. `stall` has no
-- cause where the trace shows only ordinary work.
--
-- @keep: gaps and health use it
CREATE OR REPLACE VIEW _host_stalls AS
WITH outermost AS (
    SELECT run, rank, ts_ns, dur_ns FROM events WHERE depth = 0 AND tree_index IS NOT NULL
    UNION ALL
    SELECT run, rank, ts_ns, dur_ns FROM frames WHERE depth = 0 AND ts_ns IS NOT NULL
),
holes AS (
    SELECT run, rank, ts_ns, max(ts_ns + dur_ns) OVER (
        PARTITION BY run, rank ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS since_ns
    FROM outermost
),
-- Where several hold at once, the lowest `place` counts.
claims AS (
    SELECT run, rank, event_id, name, ts_ns, ts_ns + dur_ns AS end_ns, 'profiler' AS cause, 1 AS place
    FROM events
    WHERE kind = 'other' AND cat = 'overhead' AND NOT regexp_matches(name, 'Command Buffer Full|Loading$')
    UNION ALL
    SELECT run, rank, event_id, name, ts_ns, end_ns, 'warm_up', 2 FROM _warm_ups
    UNION ALL
    SELECT run, rank, event_id, name, ts_ns, ts_ns + dur_ns, 'garbage_collection', 3 FROM frames
    WHERE _is_collection(name)
    UNION ALL
    SELECT
        run, rank, event_id, name, ts_ns, ts_ns + dur_ns,
        if(_is_loader(name), 'data_loading', 'garbage_collection'), if(_is_loader(name), 4, 3)
    FROM events WHERE _is_collection(name) OR _is_loader(name) AND tree_index IS NOT NULL
    UNION ALL
    -- Python's own work between ops is not recorded either, but is seldom this long.
    SELECT run, rank, NULL, NULL, since_ns, ts_ns, 'unknown', 5 FROM holes
    WHERE ts_ns - since_ns > 100_000_000
),
edges AS (
    SELECT
        run, rank, place, unnest([ts_ns, end_ns]) AS at_ns,
        {end_ns: end_ns, cause: cause, event_id: event_id, name: name} AS claim
    FROM claims
    WHERE end_ns > ts_ns
),
stalls AS (
    SELECT DISTINCT run, rank, at_ns, list_filter([
        max(if(place = 1, claim, NULL)) OVER so_far, max(if(place = 2, claim, NULL)) OVER so_far,
        max(if(place = 3, claim, NULL)) OVER so_far, max(if(place = 4, claim, NULL)) OVER so_far,
        max(if(place = 5, claim, NULL)) OVER so_far
    ], lambda latest: latest.end_ns > at_ns)[1] AS first
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY at_ns)
)
SELECT run, rank, at_ns, {cause: first.cause, event_id: first.event_id, name: first.name} AS stall
FROM stalls
QUALIFY stall IS DISTINCT FROM lag(stall) OVER (PARTITION BY run, rank ORDER BY at_ns);
