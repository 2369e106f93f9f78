-- The profiler stalls the host, and the device runs dry meanwhile.
CREATE OR REPLACE VIEW _profiler_overhead AS
WITH stalls AS (
    SELECT run, rank, sum(gaps)::BIGINT AS gaps, sum(dur_ns)::BIGINT AS dur_ns FROM _idle_causes
    WHERE cause = 'profiler'
    GROUP BY run, rank, device
    QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY sum(dur_ns) DESC, device) = 1
)
SELECT
    run, rank, 'profiler_overhead' AS problem, 'warning' AS severity, gaps AS events, format(
        'The profiler itself left the device idle for {}, as when it allocates a buffer. That is not '
        || 'the job''s time. {}', _duration(dur_ns), coalesce(_remedy(profiler, 'again'),
            'Give it a warm-up step (schedule(warmup=1, ...)), and record fewer steps.')) AS message,
    dur_ns
FROM stalls JOIN ranks USING (run, rank)
WHERE dur_ns > greatest(500_000, (end_ns - start_ns) / 50);
