-- Launches go on while their device events stop, as when the profiler's buffer is full.
CREATE OR REPLACE VIEW _dropped_device_events AS
WITH holes AS (
    SELECT
        run, rank, count(*) AS launches, min(ts_ns) AS first_ns, bool_or(is_lost) AS is_lost,
        greatest(coalesce(until_ns, ranks.end_ns) - greatest(min(since_ns), min(ts_ns)), 0) AS dur_ns,
        ranks.end_ns - start_ns AS span_ns, any_value(profiler) AS profiler
    FROM _launch_calls JOIN ranks USING (run, rank)
    WHERE is_empty
    GROUP BY run, rank, until_ns, start_ns, ranks.end_ns
),
empty AS (
    SELECT
        run, rank, sum(launches)::BIGINT AS launches, min(first_ns) AS first_ns,
        sum(dur_ns)::BIGINT AS dur_ns, any_value(span_ns) AS span_ns, any_value(profiler) AS profiler
    FROM holes
    WHERE is_lost
    GROUP BY run, rank
)
SELECT
    run, rank, 'dropped_device_events' AS problem, 'error' AS severity, launches AS events, format(
        '{:,} launch(es) over {} have no device event, so the device was busier than any figure says. {}',
        launches, _duration(empty.dur_ns), coalesce(_remedy(any_value(profiler), 'dropped'),
            'The profiler''s buffer was probably full: record fewer steps, or raise '
            || 'ACTIVITIES_MAX_GPU_BUFFER_SIZE_MB in the file that KINETO_CONFIG names.')) AS message,
    empty.dur_ns
FROM empty
JOIN _device_events USING (run, rank)
-- A recording that stops at a set time loses its last few kernels, and no more.
WHERE empty.dur_ns > span_ns / 50
GROUP BY run, rank, launches, empty.dur_ns
-- Device events that only lost their link are not dropped.
HAVING 2 * count(*) FILTER (launch_id IS NULL AND ts_ns > first_ns) < launches;
