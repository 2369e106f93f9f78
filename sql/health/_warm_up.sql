-- Much of the trace is compiling, tuning and setting up.
CREATE OR REPLACE VIEW _warm_up AS
WITH stretches AS (
    SELECT run, rank, stall, lead(at_ns) OVER (PARTITION BY run, rank ORDER BY at_ns) - at_ns AS dur_ns
    FROM _host_stalls
),
names AS (
    SELECT run, rank, stall.name, count(DISTINCT stall.event_id) AS calls, sum(dur_ns) AS dur_ns
    FROM stretches WHERE stall.cause = 'warm_up'
    GROUP BY ALL
)
SELECT
    run, rank, 'warm_up' AS problem, 'warning' AS severity, sum(calls)::BIGINT AS events, format(
        'Start-up takes {} of the {} recorded, most of it in {}. Unless it recurs, that is not the '
        || 'job''s pace. Run a few steps before recording starts.',
        _duration(sum(dur_ns)), _duration(end_ns - start_ns), _brief(arg_max(name, dur_ns))) AS message,
    sum(dur_ns)::BIGINT AS dur_ns
FROM names JOIN ranks USING (run, rank)
GROUP BY run, rank, start_ns, end_ns
HAVING sum(names.dur_ns) > greatest(2_000_000, (end_ns - start_ns) / 20);
