-- The members of the collectives that nobody leaves before the last has arrived.
SELECT rank, event_id, dense_rank() OVER (ORDER BY anchor, anchor_ts_ns, match_key) AS collective_id
FROM _matched_collectives
WHERE has_wait AND is_rendezvous
