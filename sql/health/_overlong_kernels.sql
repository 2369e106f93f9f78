-- A device event's recorded end lies past that of later work on its stream, or of a device sync.
CREATE OR REPLACE VIEW _overlong_kernels AS
WITH work AS NOT MATERIALIZED (FROM _device_events),
syncs AS (
    SELECT run, rank, ts_ns, ts_ns + dur_ns AS end_ns FROM events
    WHERE kind = 'runtime' AND ts_ns IS NOT NULL AND blocking_call(name) = 'device'
),
-- With several devices, which one a sync waited for is not recorded.
lone AS (
    SELECT * FROM (
        SELECT run, rank, min(device) = max(device) AS is_lone FROM work GROUP BY run, rank
    ) WHERE is_lone
),
overlong AS (
    SELECT run, rank, event_id, end_ns - true_end_ns AS excess_ns FROM _outlasting('work')
    UNION ALL
    SELECT kernel.run, kernel.rank, event_id, kernel.ts_ns + dur_ns - syncs.end_ns AS excess_ns
    FROM (FROM _launched JOIN lone USING (run, rank) WHERE dur_ns > 2_000_000) AS kernel
    ASOF JOIN syncs ON syncs.run = kernel.run AND syncs.rank = kernel.rank AND launch_ts_ns < syncs.ts_ns
    -- A clock that is off moves the start too.
    WHERE kernel.ts_ns < syncs.end_ns AND 2 * excess_ns > dur_ns AND excess_ns > 10_000_000
),
each AS (SELECT run, rank, event_id, max(excess_ns) AS excess_ns FROM overlong GROUP BY ALL)
SELECT
    run, rank, 'overlong_kernels' AS problem, 'error' AS severity, count(*) AS events, format(
        '{:,} device event(s) are recorded as ending after work that waited for them, {} too late in '
        || 'all, most in {}. Kernel totals and busy time are too high. This is the profiler''s fault: '
        || 'record again, with a current PyTorch and ROCm or driver.',
        count(*), _duration(sum(excess_ns)), _brief(arg_max(name, excess_ns))) AS message,
    sum(excess_ns)::BIGINT AS dur_ns
FROM each JOIN (SELECT run, rank, event_id, name FROM work) USING (run, rank, event_id)
GROUP BY run, rank;
