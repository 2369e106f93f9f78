-- The spans of host time that tell a step's phases apart. `mark` is a phase, or `step`, `zero_grad`,
-- or `finish` for the callbacks that end a backward pass. Autograd's `forward` marks are
-- instants, and so is an `aside`: the end of an annotation or of a read-back, which shows that what
-- came before it was not the model. A stage ends the one before it, while other marks happen in the course of a stage.
CREATE OR REPLACE VIEW _phase_marks AS
WITH autograd AS (
    SELECT
        run, rank, step, role, sequence_number,
        -- Of the ops that share a number, the last made the node.
        if(role = 'forward', max(ts_ns), min(ts_ns)) AS start_ns,
        if(role = 'forward', max(ts_ns), max(ts_ns + dur_ns)) AS end_ns
    FROM (
        SELECT * REPLACE (if(role = 'recompute', NULL, sequence_number) AS sequence_number)
        FROM _autograd_ops
    )
    -- What one root recomputes is one span, with the Python code between its ops.
    GROUP BY
        run, rank, step, role, sequence_number, tid,
        if(role = 'backward', tree_index, root_index)
),
named AS (
    SELECT
        run, rank, step, pid, tid, ts_ns, dur_ns,
        CASE
            WHEN _is_loader(name) THEN 'data'
            WHEN name ^@ 'Optimizer.step#' THEN 'optimizer'
            WHEN name ^@ 'Optimizer.zero_grad#' THEN 'zero_grad'
            WHEN name IN (
                'torch.distributed.ddp.reducer::copy_bucket_to_grad',
                'FSDP::root_post_backward_callback'
            ) THEN 'finish'
            -- The span of a device's collective is only its launch.
            WHEN name ^@ 'gloo:' OR name ^@ 'mpi:' THEN 'communication'
            WHEN name = 'aten::item' OR kind = 'annotation' AND depth <= 1 AND marks_step IS NULL
                AND step_info IS NULL THEN 'aside'
        END AS mark
    FROM events
    WHERE kind IN ('op', 'annotation') AND tree_index IS NOT NULL
),
stepping_threads AS (
    SELECT DISTINCT run, rank, marks.step, pid, tid
    FROM _step_marks AS marks JOIN events USING (run, rank, event_id)
)
SELECT
    run, rank, step, 'step' AS mark, true AS is_stage, ts_ns AS start_ns, ts_ns + dur_ns AS end_ns
FROM _step_marks
UNION ALL
SELECT run, rank, step, phase, false, ts_ns, ts_ns + dur_ns FROM _stated_phases WHERE kind = 'op'
UNION ALL
-- With no ops, the job's own ranges are all that tells.
SELECT
    run, rank, step,
    regexp_extract(lower(name), '(?:^|[._ /])(forward|backward|optimizer)(?:[._ ]?(?:pass|step))?$', 1) AS mark,
    false, ts_ns, ts_ns + dur_ns
FROM (FROM events WHERE kind = 'annotation' AND tree_index IS NOT NULL)
JOIN (
    SELECT run, rank FROM symbols JOIN ranks USING (run, rank)
    WHERE profiler IS NOT NULL
    GROUP BY run, rank HAVING NOT bool_or(name ^@ 'aten::')
) USING (run, rank)
WHERE mark <> ''
UNION ALL
SELECT run, rank, step, role, role <> 'recompute', start_ns, end_ns
FROM autograd
-- Metrics and clipping are numbered too, but nothing differentiates them.
QUALIFY role <> 'forward' OR bool_or(role = 'backward') OVER (
    PARTITION BY run, rank, step, sequence_number
    ORDER BY start_ns ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING
)
UNION ALL
SELECT
    run, rank, step, mark, mark IN ('data', 'aside', 'finish', 'optimizer'),
    ts_ns + if(mark = 'aside', dur_ns, 0), ts_ns + dur_ns
FROM named LEFT JOIN stepping_threads AS own USING (run, rank, step, pid, tid)
-- A loader on a thread of its own holds nothing up.
WHERE mark NOT IN ('data', 'aside') OR mark IS NOT NULL AND own.tid IS NOT NULL;
