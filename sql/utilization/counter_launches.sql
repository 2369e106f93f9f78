-- The launch behind each measurement of CUPTI's range profiler. One row per measurement, whose
-- counters are in `args`. They are paired in order, as in `hardware_counters`.
--
-- event_id   BIGINT  The measurement.
-- launch_id  BIGINT  The runtime call; NULL unless the two are equally many and on one device.
--
-- @needs: counters
-- @order: event_id
CREATE OR REPLACE VIEW counter_launches AS
WITH lists AS (
    SELECT
        run, rank,
        list(event_id ORDER BY ts_ns, event_id) FILTER (kind <> 'runtime') AS measured,
        list(event_id ORDER BY ts_ns, event_id) FILTER (kind = 'runtime') AS launches,
        count(DISTINCT pid) FILTER (kind <> 'runtime') AS devices
    FROM events
    WHERE cat = 'cuda_profiler_range'
        OR kind = 'runtime' AND regexp_matches(name, 'Launch(?:Cooperative)?Kernel')
    GROUP BY run, rank
)
SELECT
    run, rank, unnest(measured) AS event_id,
    unnest(if(devices = 1 AND len(measured) = len(launches), launches, [])) AS launch_id
FROM lists;
