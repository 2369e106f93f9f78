-- A device event's recorded end lies past that of later work on its stream, or of a sync.
CREATE OR REPLACE VIEW _overlong_kernels AS
WITH work AS NOT MATERIALIZED (FROM _device_events),
overlong AS (SELECT run, rank, event_id, end_ns - true_end_ns AS excess_ns FROM _outlasting('work'))
SELECT
    run, rank, 'overlong_kernels' AS problem, 'error' AS severity, count(*) AS events, format(
        '{:,} device event(s) are recorded as ending after work that waited for them, {} too late in '
        || 'all, most in {}. Kernel totals and busy time are too high. This is the profiler''s fault: '
        || 'record again, with a current PyTorch and ROCm or driver.',
        count(*), _duration(sum(excess_ns)), _brief(arg_max(name, excess_ns))) AS message,
    sum(excess_ns)::BIGINT AS dur_ns
FROM overlong JOIN (SELECT run, rank, event_id, name FROM work) USING (run, rank, event_id)
GROUP BY run, rank;
