-- The most host and device events with a duration that a rank has.
SELECT coalesce(max(events), 0) AS events FROM (SELECT count(dur_ns) AS events FROM events GROUP BY rank)
