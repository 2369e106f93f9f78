-- The problems that show in a rank's counts of events, and in what ingest noted.
CREATE OR REPLACE VIEW _counted_problems AS
WITH profilers AS NOT MATERIALIZED (SELECT run, rank, profiler FROM ranks),
counts AS (
    SELECT
        run, rank,
        count(*) FILTER (
            kind IN ('op', 'annotation', 'runtime', 'kernel', 'memcpy', 'memset')
            AND (ts_ns IS NULL OR dur_ns IS NULL)
        ) AS lost,
        count(*) FILTER (_is_device_work(kind)) AS on_device,
        count(*) FILTER (kind = 'op') AS ops,
        count(input_dims) AS shaped
    FROM events
    GROUP BY run, rank
),
numbered AS (
    SELECT
        run, rank, reader_version, profiler, count(step) AS marks, count(step) - count(DISTINCT step) AS repeats
    FROM ranks
    LEFT JOIN _step_marks USING (run, rank)
    GROUP BY ALL
),
placed AS (
    SELECT
        run, rank, launch_id, step, ts_ns < launch_ts_ns AS is_early,
        ts_ns < max(ts_ns + dur_ns) OVER (
            PARTITION BY run, rank, device, stream ORDER BY ts_ns, dur_ns
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS is_overlapping
    FROM _launched
),
device_counts AS (
    SELECT
        run, rank,
        count(*) FILTER (launch_id IS NULL) AS unlaunched,
        bool_or(launch_id IS NULL AND step IS NOT NULL) AS is_placed,
        count(*) FILTER (is_early) AS early,
        count(*) FILTER (is_overlapping) AS overlapping
    FROM placed
    GROUP BY run, rank
),
checks AS (
    SELECT run, rank, unnest([
        (truncated, 'truncated', 'warning', NULL, format(
            'The file ends after {:,} entries. Later events are missing from every figure{}', entries,
            coalesce('. ' || _remedy(profiler, 'truncated'),
                ', and PyTorch writes device events last. Ingest it again once export_chrome_trace has '
                || 'finished, or record fewer steps (schedule(active=...)).'))),
        (repaired > 0, 'repaired', 'info', repaired, format(
            'The file is not valid JSON, and was repaired in {:,} place(s). Names and args there '
            || 'may differ from what was meant. Keep quotes and backslashes out of '
            || 'record_function names, or export with use_python_export=True.', repaired))
    ]) AS test
    FROM ranks
    UNION ALL
    SELECT run, rank, (
        true, 'damaged', if(contains(warning, ' is corrupt ('), 'error', 'warning'), NULL, warning)
    FROM (SELECT run, rank, unnest(warnings) AS warning FROM ranks)
    WHERE regexp_matches(
        warning, ' (is corrupt \(|goes on after|negative duration|unreadable entr|has a baseTime|may lack its last)')
    UNION ALL
    SELECT run, rank, unnest([
        (lost > 0, 'lost_timestamps', 'warning', lost, format(
            '{:,} event(s) have no time and are left out, so busy time is too low and idle time '
            || 'too high. {}', lost, coalesce(_remedy(profiler, 'again'),
                'Give the profiler a warm-up step and fewer active ones (schedule(warmup=1, active=...)).'))),
        (on_device = 0, 'no_device_events', 'info', NULL,
            'There are no device events, so the GPU views are empty. ' || coalesce(_remedy(profiler, 'device'),
                'If the job uses a GPU, add ProfilerActivity.CUDA to the profiler''s activities.')),
        (ops > 0 AND shaped = 0, 'no_shapes', 'info', NULL,
            'Ops have no input shapes, so FLOPs and some message sizes are unknown. '
            || coalesce(_remedy(profiler, 'shapes'), 'Record with record_shapes=True.'))
    ])
    FROM counts JOIN profilers USING (run, rank)
    UNION ALL
    SELECT run, rank, unnest([
        (marks = 0, 'no_steps', if(reader_version < 2, 'warning', 'info'), NULL,
            'There are no steps, so figures cover the whole trace. ' || if(
            reader_version < 2,
            'An earlier release stored this rank, and knew fewer kinds of steps: ingest it again to find them.',
            'Nothing marks them, and no loop repeats three times. ' || coalesce(_remedy(profiler, 'steps'),
                'Ingest with --steps REGEX to name the events that mark them.'))),
        (repeats > 0, 'repeated_steps', 'warning', repeats, format(
            '{:,} step(s) reuse an earlier step''s number, so figures by step mix them or are NULL. '
            || 'Number steps from one loop, and export each profiling session by itself.', repeats))
    ])
    FROM numbered
    UNION ALL
    SELECT run, rank, unnest([
        (unlaunched > 0, 'no_launch', 'warning', unlaunched, format(
            '{:,} device event(s) have no launch in the trace, so they belong to no {}. {}',
            unlaunched, if(is_placed, 'op', 'step or op'), coalesce(_remedy(profiler, 'launches'),
                'Call torch.cuda.synchronize() before profiling starts, and include ProfilerActivity.CPU.'))),
        (early > 0, 'kernel_before_launch', 'warning', early, format(
            '{:,} device event(s) start before their launch: the device''s clock is off, so '
            || 'launch delays, queues and idle causes are too. {}', early, coalesce(_remedy(profiler, 'again'),
                'Record a shorter window (schedule(active=...)), with a current PyTorch and driver.'))),
        (overlapping > 0, 'stream_overlap', 'info', overlapping, format(
            '{:,} device event(s) overlap an earlier one on their stream, so summed kernel time '
            || 'exceeds busy time. Graphs and dependent launches do this; no profiler setting '
            || 'changes it, but recording in eager mode does.', overlapping))
    ])
    FROM device_counts JOIN profilers USING (run, rank)
)
SELECT
    run, rank, test[2] AS problem, test[3] AS severity, test[4]::BIGINT AS events, test[5] AS message
FROM checks
WHERE test[1];
