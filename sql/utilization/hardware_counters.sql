-- What CUPTI's range profiler counted. One row per op, kernel and counter. The trace ties no
-- measurement to a launch, so they are paired in order, and only if they are equally many and on
-- one device.
--
-- op       VARCHAR  Innermost op or annotation around the launch; NULL if none, or if unpaired.
-- kernel   VARCHAR  Name as recorded.
-- counter  VARCHAR  The metric.
-- calls    BIGINT   Number of measurements.
-- total    DOUBLE   Their sum, which suits counts.
-- mean     DOUBLE   Their mean, which suits rates and percentages.
--
-- @needs: counters
-- @order: total DESC, counter, op, kernel
CREATE OR REPLACE VIEW hardware_counters AS
WITH numbered AS NOT MATERIALIZED (
    SELECT
        run, rank, event_id, name, pid, parent_id, kind = 'runtime' AS is_launch,
        row_number() OVER (PARTITION BY run, rank, is_launch ORDER BY ts_ns, event_id) AS place
    FROM events
    WHERE cat = 'cuda_profiler_range'
        OR kind = 'runtime' AND regexp_matches(name, 'Launch(?:Cooperative)?Kernel')
),
pairable AS (
    SELECT run, rank
    FROM numbered
    GROUP BY ALL
    HAVING 2 * count_if(is_launch) = count(*) AND count(DISTINCT pid) FILTER (NOT is_launch) = 1
),
owners AS (
    SELECT l.run, l.rank, l.place, o.name AS op
    FROM numbered AS l
    JOIN pairable USING (run, rank)
    JOIN events AS o ON o.run = l.run AND o.rank = l.rank AND o.event_id = l.parent_id
    WHERE is_launch
),
readings AS (
    SELECT
        run, rank, op, name AS kernel, unnest(json_keys(args)) AS counter,
        TRY_CAST(unnest(args ->> '$.*') AS DOUBLE) AS reading
    FROM (FROM numbered WHERE NOT is_launch)
    JOIN args USING (run, rank, event_id)
    LEFT JOIN owners USING (run, rank, place)
)
SELECT
    run, rank, op, kernel, counter, count(*) AS calls, sum(reading) AS total, avg(reading) AS mean
FROM readings
-- Metrics are named `unit__quantity`, unlike the ids that can stand beside them.
WHERE contains(counter, '__') AND isfinite(reading)
GROUP BY ALL;
