-- $title. Device work by category, as the mean over devices.
WITH work AS (FROM gpu_events WHERE $here AND $which)
SELECT category, (sum(dur_ns) / (SELECT count(DISTINCT device) FROM work))::BIGINT AS total_ns
FROM work GROUP BY category ORDER BY total_ns DESC, category
