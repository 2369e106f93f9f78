-- The sends and receives that cannot end before the other end has started. A route on which one send
-- finished early has a buffer for that size, so its sends wait for nobody.
SELECT rank, event_id, other.rank AS other_rank, other.event_id AS other_id
FROM (SELECT rank, event_id, unnest(partners) AS other FROM _matched_collectives)
QUALIFY NOT (other.is_send AND bool_or(other.is_sent_early) OVER (PARTITION BY other.route))
