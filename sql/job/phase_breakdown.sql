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
WITH work AS (
    SELECT
        run, rank, step, work.dur_ns,
        if(class = 'communication', 'communication', coalesce(xla.phase, piece.phase)) AS phase,
        -- A graph or a compiled program can hold a backward pass that the host does not show.
        xla.phase IS NOT NULL OR regexp_matches(xla.op, '(?i)train')
            OR piece.phase IS NULL AND regexp_matches(name, '[bB]ackward|wgrad|(flash|fmha)_bwd')
            AS hints_at_training,
        xla.op = '' AS lacks_name
    FROM (SELECT *, launch_ts_ns AS at_ns FROM _launched WHERE step IS NOT NULL) AS work
    LEFT JOIN _xla_phases AS xla USING (run, rank, step, event_id)
    ASOF LEFT JOIN (SELECT *, ts_ns AS at_ns FROM _phase_timeline) AS piece
        USING (run, rank, step, at_ns)
),
times AS (
    SELECT
        run, rank, step, phase, sum(dur_ns) AS gpu_ns, bool_or(hints_at_training) AS hints_at_training,
        bool_and(lacks_name) AS lacks_name
    FROM work
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT run, rank, step, host_phase AS phase, sum(host_ns) AS host_ns
    FROM _phase_timeline
    WHERE host_ns > 0
    GROUP BY ALL
),
settled AS (
    SELECT
        run, rank, step, host_ns, gpu_ns,
        coalesce(phase, if(
            bool_or(hints_at_training) OVER whole OR bool_and(lacks_name) OVER whole,
            'other', 'forward'
        )) AS phase
    FROM times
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
GROUP BY ALL;
