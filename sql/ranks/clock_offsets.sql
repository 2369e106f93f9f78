-- How the ranks' clocks differ, from the ends of their collectives. One row per rank.
--
-- offset_ns  BIGINT  This rank's clock less the lowest rank's; NULL if no chain of collectives
--                    joins the two.
-- spread_ns  BIGINT  Median absolute deviation of the estimates, summed along that chain.
-- matches    BIGINT  Collectives behind the chain's weakest link; NULL for the lowest rank.
-- shift_ns   BIGINT  What timelines subtract from this rank's times: the offset, or 0 where that is
--                    unknown or within three spreads, as between processes of one host.
--
-- @scope: run
CREATE OR REPLACE VIEW clock_offsets AS
WITH pairs AS (
    -- A difference between epoch times may be too large for a double, but not less its minimum.
    SELECT
        run, rank, anchor, count(*) AS matches, list_min(list(shift_ns)) AS least_ns,
        list_transform(list(shift_ns), lambda shift: shift - least_ns) AS excess
    FROM _matched_collectives
    WHERE has_wait AND rank <> anchor
    GROUP BY run, rank, anchor
),
links AS (
    SELECT
        run, unnest([rank, anchor]) AS rank, unnest([anchor, rank]) AS peer,
        unnest([1, -1]) * (least_ns + floor(list_median(excess))::BIGINT) AS shift_ns,
        list_mad(excess)::BIGINT AS spread_ns, matches
    FROM pairs
),
graphs AS (
    SELECT run, min(rank) AS lowest, list(rank) AS all_ranks, any_value(edges) AS edges
    FROM ranks
    LEFT JOIN (SELECT run, list(links) AS edges FROM links GROUP BY run) USING (run)
    GROUP BY run
)
-- Recursion inside a lateral join runs on one run's graph, so a filter on the run still holds.
SELECT run, found.*, if(abs(offset_ns) > 3 * spread_ns + 1_000, offset_ns, 0) AS shift_ns
FROM graphs, LATERAL (
    WITH RECURSIVE known(rank, offset_ns, spread_ns, matches) USING KEY (rank) AS (
        SELECT lowest, 0::BIGINT, 0::BIGINT, NULL::BIGINT
        UNION ALL
        SELECT
            edge.rank, known.offset_ns + edge.shift_ns, known.spread_ns + edge.spread_ns,
            least(known.matches, edge.matches)
        FROM known
        JOIN (SELECT unnest(edges) AS edge) ON edge.peer = known.rank
        WHERE edge.rank NOT IN (SELECT rank FROM recurring.known)
        QUALIFY row_number() OVER (
            PARTITION BY edge.rank ORDER BY least(known.matches, edge.matches) DESC, known.rank
        ) = 1
    )
    SELECT rank, offset_ns, spread_ns, matches
    FROM (SELECT unnest(all_ranks) AS rank)
    LEFT JOIN known USING (rank)
) AS found;
