-- Cuts each step's wall time into pieces of one phase. What is launched from `ts_ns` to the next
-- piece has its `phase`, which is `unmarked` in a step with no backward pass and no optimizer.
-- `host_ns` is the part within the step's mark.
CREATE OR REPLACE VIEW _phase_timeline AS
WITH marks AS (
    FROM _phase_marks
    WHERE step IS NOT NULL
    QUALIFY mark <> 'aside' OR start_ns < min(if(mark = 'forward', start_ns, NULL)) OVER (
        PARTITION BY run, rank, step ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
),
changes AS (
    SELECT
        *,
        NOT is_stage OR mark NOT IN ('forward', 'backward', 'finish')
            OR mark IS DISTINCT FROM lag(mark) OVER stages AS is_new
    FROM marks
    WINDOW stages AS (
        PARTITION BY run, rank, step, is_stage ORDER BY start_ns, mark <> 'step', end_ns
    )
),
-- The roots of a backward pass become one span, and likewise the ops of a forward pass.
passes AS (
    SELECT run, rank, step, mark, is_stage, pass, min(start_ns) AS start_ns, max(end_ns) AS end_ns
    FROM (
        SELECT *, sum(is_new::INTEGER) OVER (
            PARTITION BY run, rank, step, is_stage ORDER BY start_ns, mark <> 'step', end_ns
        ) AS pass
        FROM changes
    )
    GROUP BY ALL
),
-- `afterwards` is the phase of the unmarked time from a stage to the next.
stages AS (
    SELECT
        *,
        lead(mark, 1, '') OVER (PARTITION BY run, rank, step, is_stage ORDER BY pass) AS next,
        bool_or(mark IN ('backward', 'optimizer')) OVER (
            PARTITION BY run, rank, step
            ORDER BY pass ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        ) AS is_training,
        CASE
            WHEN NOT is_stage THEN NULL
            WHEN 'forward' IN (mark, next) THEN 'forward'
            -- The oldest traces do not number their ops.
            WHEN next = 'backward' AND mark IN ('step', 'data') THEN 'forward'
            WHEN next = 'finish' THEN 'backward'
            ELSE 'other'
        END AS afterwards
    FROM passes
),
edges AS (
    SELECT
        run, rank, step, mark, is_stage, is_training, pass,
        unnest([start_ns, end_ns]) AS ts_ns,
        unnest([1, -1]) AS change,
        unnest([afterwards, NULL]) AS afterwards
    FROM stages
),
open AS (
    SELECT
        run, rank, step, ts_ns, is_training,
        lead(ts_ns) OVER so_far - ts_ns AS dur_ns,
        last_value(afterwards IGNORE NULLS) OVER so_far AS afterwards,
        sum(if(mark = 'step', change, 0)) OVER so_far > 0 AS in_step,
        sum(if(mark = 'data', change, 0)) OVER so_far > 0 AS in_loader,
        sum(if(mark IN ('optimizer', 'zero_grad'), change, 0)) OVER so_far > 0 AS in_optimizer,
        sum(if(mark = 'recompute', change, 0)) OVER so_far > 0 AS in_recompute,
        sum(if(mark = 'backward', change, 0)) OVER so_far > 0 AS in_backward,
        sum(if(mark = 'forward' AND NOT is_stage, change, 0)) OVER so_far > 0 AS in_forward,
        sum(if(mark = 'finish', change, 0)) OVER so_far > 0 AS in_finish,
        sum(if(mark = 'communication', change, 0)) OVER so_far > 0 AS in_collective
    FROM edges
    WINDOW so_far AS (
        PARTITION BY run, rank, step ORDER BY ts_ns, pass, change DESC ROWS UNBOUNDED PRECEDING
    )
),
pieces AS (
    SELECT
        *,
        CASE
            WHEN in_loader THEN 'data'
            WHEN in_optimizer THEN 'optimizer'
            WHEN in_recompute THEN 'recompute'
            WHEN in_backward THEN 'backward'
            WHEN in_forward THEN 'forward'
        END AS marked
    FROM open
    WHERE dur_ns IS DISTINCT FROM 0
)
SELECT
    run, rank, step, ts_ns,
    CASE
        WHEN marked IS NOT NULL THEN marked
        WHEN in_finish THEN 'backward'
        WHEN is_training THEN coalesce(afterwards, 'other')
        ELSE 'unmarked'
    END AS phase,
    -- A collective on the host costs wall time only where no marked work overlaps it.
    if(in_collective AND marked IS NULL, 'communication', phase) AS host_phase,
    if(in_step, dur_ns, 0) AS host_ns
FROM pieces;
