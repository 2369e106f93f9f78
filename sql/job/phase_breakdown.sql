-- What each step spends on loading data, the forward and backward passes and the optimizer. It
-- needs no Python stacks. One row per step and phase.
--
-- step     BIGINT   The step.
-- phase    VARCHAR  `data`, `forward`, `backward`, `recompute`, `optimizer`, `communication` or `other`.
-- host_ns  BIGINT   Wall time on the host; the phases sum to `steps.dur_ns`.
-- gpu_ns   BIGINT   Summed duration of the device events launched; the phases sum to the step's.
--
-- @needs: steps
-- @order: step, list_position(['data', 'forward', 'recompute', 'backward', 'communication', 'optimizer', 'other'], phase)
CREATE OR REPLACE VIEW phase_breakdown AS
WITH moments AS (
    SELECT run, rank, step, ts_ns, phase AS launch_phase, host_phase AS own_phase, host_ns
    FROM _phase_timeline
    UNION ALL BY NAME
    SELECT
        run, rank, step, launch_ts_ns AS ts_ns, work.dur_ns AS gpu_ns,
        CASE
            WHEN class = 'communication' THEN class
            WHEN stated.phase IS NOT NULL THEN stated.phase
            WHEN regexp_matches(xla.op, '(?i)Resource(Sparse)?Apply|(^|/)(adam\w*|sgd|optimizer)/')
                THEN 'optimizer'
        END AS own_phase,
        -- A graph or a compiled program can hold a backward pass that the host does not show.
        own_phase <> 'communication' OR contains(name, 'ackward') OR contains(name, 'wgrad')
            OR contains(name, 'flash_bwd') AS hints_at_training
    FROM _launched AS work
    LEFT JOIN _stated_phases AS stated USING (run, rank, step, event_id)
    LEFT JOIN _xla_work AS xla USING (run, rank, step, event_id)
    WHERE step IS NOT NULL
),
placed AS (
    SELECT *, coalesce(own_phase, last_value(launch_phase IGNORE NULLS) OVER (
        PARTITION BY run, rank, step ORDER BY ts_ns, launch_phase NULLS LAST ROWS UNBOUNDED PRECEDING
    ), 'unmarked') AS phase
    FROM moments
),
totals AS (
    SELECT
        run, rank, step, phase, sum(host_ns) AS host_ns, sum(gpu_ns) AS gpu_ns,
        bool_or(hints_at_training) AS hints_at_training
    FROM placed
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT
        run, rank, step,
        source = 'xla' AND regexp_matches(name, '(?i)(^|[^a-z])train') AS hints_at_training,
        if(source = 'xla', true, NULL) AS lacks_name
    FROM _step_marks
    UNION ALL BY NAME
    SELECT
        run, rank, step, bool_or(hints_at_training) AS hints_at_training,
        bool_and(op = '') AS lacks_name
    FROM _xla_work
    GROUP BY ALL
),
settled AS (
    SELECT
        run, rank, step, host_ns, gpu_ns,
        CASE
            WHEN phase <> 'unmarked' THEN phase
            -- An XLA program none of whose ops has a name may do anything.
            WHEN bool_or(hints_at_training) OVER whole OR bool_and(lacks_name) OVER whole THEN 'other'
            ELSE 'forward'
        END AS phase
    FROM totals
    WINDOW whole AS (
        PARTITION BY run, rank, step
        ORDER BY phase ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
)
SELECT
    run, rank, step, phase,
    coalesce(sum(host_ns), 0)::BIGINT AS host_ns,
    coalesce(sum(gpu_ns), 0)::BIGINT AS gpu_ns
FROM settled
WHERE host_ns > 0 OR gpu_ns IS NOT NULL
GROUP BY ALL;
