-- When the $most events run that lie in the middle of all from $start to $end. No row if there are no more.
WITH timed AS NOT MATERIALIZED (
    SELECT ts_ns FROM events WHERE dur_ns IS NOT NULL AND ts_ns BETWEEN $start AND $end
),
middle AS (FROM timed ORDER BY ts_ns LIMIT $most + 1 OFFSET (SELECT greatest(count(*) - $most, 0) // 2 FROM timed))
SELECT min(ts_ns) AS start_ns, greatest(max(ts_ns), start_ns + 1) AS end_ns FROM middle HAVING count(*) > $most
