-- The part of all ranks' time in the collectives of a $step that is known to be waiting.
SELECT sum(dur_ns - transfer_ns) / count(DISTINCT rank) AS wait_ns, 100 * sum(dur_ns - transfer_ns) / sum(dur_ns) AS pct
FROM _matched_collectives WHERE has_wait AND is_rendezvous AND ($step IS NULL OR step = $step)
