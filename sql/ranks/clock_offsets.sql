-- How the ranks' clocks differ, from the ends of their collectives, or else of sends and receives
-- that waited for each other. One row per rank.
--
-- offset_ns  BIGINT  This rank's clock less the lowest rank's; NULL if no chain of up to 15
--                    groups joins the two.
-- spread_ns  BIGINT  Median absolute deviation of the estimates, summed along that chain.
-- matches    BIGINT  Collectives behind the chain's weakest link; NULL for the lowest rank.
-- shift_ns   BIGINT  What timelines subtract from this rank's times: its offset from the lowest rank
--                    that a chain joins it to, or 0 where that is within three spreads, as between
--                    processes of one host.
--
-- @scope: run
CREATE OR REPLACE VIEW clock_offsets AS
WITH pairs AS (
    -- A difference between epoch times may be too large for a double, but not less its minimum.
    SELECT
        run, rank, anchor, is_rendezvous, count(*) AS matches, list_min(list(shift_ns)) AS least_ns,
        list_transform(list(shift_ns), lambda shift: shift - least_ns) AS excess
    FROM _matched_collectives
    WHERE has_wait AND rank <> anchor AND shift_ns IS NOT NULL
    GROUP BY run, rank, anchor, is_rendezvous
),
links AS (
    SELECT
        run, unnest([rank, anchor]) AS rank, unnest([anchor, rank]) AS peer,
        unnest([1, -1]) * (least_ns + floor(list_median(excess))::BIGINT) AS shift_ns,
        list_mad(excess)::BIGINT AS spread_ns, matches, is_rendezvous
    FROM pairs
),
nodes AS (
    SELECT
        run, rank,
        list_reverse_sort(
            list({
                is_sure: is_rendezvous, matches: matches, peer: peer, shift_ns: shift_ns,
                spread_ns: spread_ns
            }) FILTER (peer IS NOT NULL)
        ) AS edges
    FROM ranks
    LEFT JOIN links USING (run, rank)
    GROUP BY run, rank
),
graphs AS (
    SELECT run, list(rank ORDER BY rank) AS all_ranks, list(edges ORDER BY rank) AS all_edges
    FROM nodes
    GROUP BY run
),
-- A search outwards from each rank, a hop a round, on lists: a recursive CTE would read every run
-- whatever the filter. A rank takes its best-attested link towards the lowest rank heard of.
searched AS (
    SELECT
        run, all_ranks,
        [[{place: list_position(all_ranks, e.peer), link: e} FOR e IN edges] FOR edges IN all_edges]
            AS neighbours,
        [{root: r, choice: 0::BIGINT, offset_ns: 0::BIGINT, spread_ns: 0::BIGINT, matches: NULL::BIGINT}
            FOR r IN all_ranks] AS origin,
        list_reduce(
            [origin FOR hop IN range(least(len(all_ranks), 16))],
            lambda known, unused: [
                list_min([struct_update(known[i], choice := 0::BIGINT)] || [
                    {
                        root: known[n.place].root,
                        choice: nth,
                        offset_ns: known[n.place].offset_ns + n.link.shift_ns,
                        spread_ns: known[n.place].spread_ns + n.link.spread_ns,
                        matches: least(known[n.place].matches, n.link.matches)
                    }
                    FOR n, nth IN coalesce(own, [])
                ])
                FOR own, i IN neighbours
            ]
        ) AS clocks
    FROM graphs
)
SELECT
    run, rank,
    if(clock.root = lowest, clock.offset_ns, NULL) AS offset_ns,
    if(clock.root = lowest, clock.spread_ns, NULL) AS spread_ns,
    if(clock.root = lowest, clock.matches, NULL) AS matches,
    if(abs(clock.offset_ns) > 3 * clock.spread_ns + 1_000, clock.offset_ns, 0) AS shift_ns
FROM (SELECT run, all_ranks[1] AS lowest, unnest(all_ranks) AS rank, unnest(clocks) AS clock FROM searched);
