-- Each rank's communication, with the figures that need all of a collective's members.
--
-- @scope: run
-- @keep: other views build on it, and it is costly to plan
CREATE OR REPLACE VIEW _matched_collectives AS
SELECT
    *,
    greatest(count(*) OVER everyone, 1 + paired_ranks) AS members,
    members > 1 AND is_rendezvous OR peer_wait_ns IS NOT NULL AS has_wait,
    if(is_rendezvous, min(dur_ns) OVER everyone, dur_ns - coalesce(peer_wait_ns, 0)) AS transfer_ns
FROM _paired_transfers
WINDOW everyone AS (
    PARTITION BY run, match_key ORDER BY rank, event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
);
