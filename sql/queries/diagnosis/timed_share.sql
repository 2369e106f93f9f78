-- The part of a rank's entries that are host or device events with a duration.
SELECT (SELECT count(dur_ns) FROM events) / greatest(entries, 1) AS part FROM ranks
