-- Whether rank $3 has all $1 `saved` events, and one that starts at $2.
SELECT count(saved.event_id) = $1 AND ($1 = 0 OR bool_or(ts_ns = $2))
FROM (FROM events WHERE rank = $3) AS events
LEFT JOIN saved ON saved.event_id = events.event_id AND saved.name IS NOT DISTINCT FROM events.name
