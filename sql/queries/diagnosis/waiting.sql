-- What a rank is known to wait in the collectives of a $step, also as a part of their time, and what it
-- waits in sends and receives.
SELECT
    sum(dur_ns - transfer_ns) FILTER (is_rendezvous) / count(DISTINCT rank) FILTER (is_rendezvous) AS wait_ns,
    100 * sum(dur_ns - transfer_ns) FILTER (is_rendezvous) / sum(dur_ns) FILTER (is_rendezvous) AS pct,
    sum(dur_ns - transfer_ns) FILTER (NOT is_rendezvous) / count(DISTINCT rank) AS pair_wait_ns
FROM _matched_collectives WHERE has_wait AND ($step IS NULL OR step = $step)
