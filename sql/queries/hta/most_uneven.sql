-- The calls, in these $steps, of the collective whose duration varies most.
WITH starts AS MATERIALIZED (FROM late_starts WHERE list_contains($steps::BIGINT[], step)),
chosen AS (
    SELECT name, nth
    FROM (SELECT name, nth, step, stddev(dur_ns) AS spread FROM starts GROUP BY ALL)
    GROUP BY name, nth ORDER BY avg(spread) DESC, name, nth LIMIT 1
)
SELECT rank, step AS iteration, name, dur_ns / 1000 AS dur, late_ns / 1000 AS ts
FROM starts JOIN chosen USING (name, nth) ORDER BY step, rank
