-- Each rank's waits in up to $columns columns. A column is a step, or with too few of those to show
-- a pattern, a collective.
WITH waits AS MATERIALIZED (
    SELECT rank, step, collective_id, wait_ns
    FROM collectives WHERE $here AND wait_ns IS NOT NULL$shown
), keyed AS (
    SELECT rank, wait_ns, by_step,
        if(by_step, step, dense_rank() OVER (ORDER BY step, collective_id)) AS key
    FROM waits, (SELECT count(DISTINCT step) >= 3 AS by_step FROM waits)
), binned AS (
    SELECT *, ntile($columns) OVER (ORDER BY key) AS bin
    FROM (SELECT DISTINCT key FROM keyed WHERE key IS NOT NULL)
)
SELECT rank, by_step, first_key, last_key, sum(wait_ns)::BIGINT AS wait_ns
FROM keyed JOIN (
    SELECT key, min(key) OVER w AS first_key, max(key) OVER w AS last_key
    FROM binned WINDOW w AS (PARTITION BY bin)
) USING (key)
GROUP BY ALL
