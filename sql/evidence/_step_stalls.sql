-- The time in each step in which the host is stalled and no device works, by cause. With no steps,
-- `step` is NULL and the whole trace counts.
--
-- @keep: the loader's, the collector's and the start-up's time all come from it
CREATE OR REPLACE VIEW _step_stalls AS
WITH between_work AS (
    SELECT run, rank, step, cause, sum(dur_ns) AS stalled_ns
    FROM _idle_causes
    WHERE cause IN ('data_loading', 'garbage_collection', 'warm_up', 'profiler')
    GROUP BY run, rank, step, cause, device
    QUALIFY row_number() OVER (PARTITION BY run, rank, step, cause ORDER BY stalled_ns, device) = 1
),
worked AS (
    SELECT run, rank, min(ts_ns) AS first_ns, max(ts_ns + dur_ns) AS last_ns FROM events
    WHERE _is_device_work(kind)
    GROUP BY ALL
),
-- Gaps lie between device events, so they miss a trace's two ends, and a job with no device.
around_work AS (
    SELECT
        span.run, span.rank, step, cause,
        least(to_ns, finish_ns) AS end_ns,
        end_ns - span.from_ns - if(first_ns IS NULL, 0,
            greatest(least(end_ns, last_ns) - greatest(span.from_ns, first_ns), 0)) AS stalled_ns
    FROM (FROM _stall_spans WHERE cause <> 'unknown') AS span
    LEFT JOIN worked USING (run, rank)
    ASOF LEFT JOIN _step_periods AS period
        ON period.run = span.run AND period.rank = span.rank AND span.from_ns >= period.from_ns
)
SELECT run, rank, step, cause, sum(stalled_ns // coalesce(repeats, 1))::BIGINT AS stalled_ns
FROM (FROM between_work UNION ALL BY NAME FROM around_work) AS stalls
LEFT JOIN _step_repeats USING (run, rank, step)
WHERE stalled_ns > 0
GROUP BY ALL;
