-- The wait in each collective of some $ranks, and which of all its members came last.
SELECT rank, event_id, wait_ns, arg_min(rank, (wait_ns, rank)) OVER (PARTITION BY collective_id) AS last_rank
FROM collectives WHERE wait_ns IS NOT NULL
QUALIFY list_contains($ranks, rank)
