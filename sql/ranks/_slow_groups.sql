-- `slow_links` from a table of matched collectives, so that `stragglers` matches them only once.
--
-- @scope: run
CREATE OR REPLACE MACRO _slow_groups(matched) AS TABLE
WITH transfers AS (
    SELECT
        run, group_key, process_group, purpose, operation, bytes, group_size,
        list(DISTINCT rank) AS group_ranks,
        median(transfer_ns) AS transfer_ns,
        quantile_cont(transfer_ns, 0.25) AS good_ns,
        any_value(bus_bytes) AS bus_bytes,
        count(DISTINCT match_key) AS calls,
        greatest(count(DISTINCT step), 1) AS step_count
    FROM query_table(matched)
    -- With members unseen, the shortest duration may still hold a wait.
    WHERE has_wait AND is_rendezvous AND members = group_size
    GROUP BY run, group_key, process_group, purpose, operation, bytes, group_size
),
compared AS (
    SELECT
        *,
        median(transfer_ns) OVER (
            PARTITION BY run, purpose, operation, bytes, group_size
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
        ) AS peer_ns
    FROM transfers
)
SELECT
    run, unnest(group_ranks) AS rank, process_group, operation, bytes,
    bus_bytes / transfer_ns AS bus_gb_per_s,
    bus_bytes / nullif(peer_ns, 0) AS peer_gb_per_s,
    ((transfer_ns - peer_ns) * calls / step_count)::BIGINT AS excess_ns
FROM compared
WHERE calls >= 3 AND good_ns > 1.3 * peer_ns + 20_000;
