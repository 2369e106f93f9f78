-- The time that a rank's stepping thread spends in its data loader, and the part of it in which
-- the device has nothing to do.
CREATE OR REPLACE VIEW _loader_stalls AS
WITH fetches AS (
    SELECT
        run, rank, name, ts_ns + dur_ns AS end_ns,
        -- One loader can wrap another.
        least(greatest(ts_ns, max(ts_ns + dur_ns) OVER earlier), end_ns) AS start_ns
    FROM events
    WHERE _is_loader(name) AND tree_index IS NOT NULL
    WINDOW earlier AS (
        PARTITION BY run, rank ORDER BY ts_ns, depth ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),
ends AS (
    SELECT run, rank, name, unnest([start_ns, end_ns]) AS at_ns, unnest([-1, 1]) AS sign FROM fetches
)
SELECT
    ends.run, ends.rank, max(ends.name) AS name, count(*) // 2 AS calls,
    sum(sign * at_ns)::BIGINT AS total_ns,
    total_ns - coalesce(sum(sign * (busy_so_far_ns - greatest(busy_until_ns - at_ns, 0))), 0)::BIGINT
        AS stalled_ns
FROM ends
ASOF LEFT JOIN _rank_gaps AS work ON work.run = ends.run AND work.rank = ends.rank AND at_ns >= ts_ns
GROUP BY ends.run, ends.rank;
