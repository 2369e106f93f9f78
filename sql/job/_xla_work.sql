-- The device events of JAX and TensorFlow, with their op's name, phase and FLOPs where the trace
-- tells them. One call runs a whole step there, so the time of a launch says nothing of its phase.
CREATE OR REPLACE VIEW _xla_work AS
WITH named AS (
    SELECT
        run, rank, step, event_id, device, ts_ns,
        concat_ws(' ', args ->> 'name', nullif(args ->> 'tf_op', 'XlaModule:'), args ->> 'level 0')
            AS op,
        CASE
            WHEN contains(op, 'rematted_computation') THEN 'recompute'
            WHEN regexp_matches(op, 'transpose\(|\bgradient(_tape|s)(_\d+)?/') THEN 'backward'
            WHEN contains(op, 'jvp(') THEN 'forward'
            WHEN regexp_matches(op, '(?i)Resource(Sparse)?Apply|/(adam\w*|sgd|optimizer|optax)/')
                THEN 'optimizer'
        END AS stated,
        args ->> 'hlo_category' AS hlo_category,
        try_cast(args ->> 'flops' AS DOUBLE) AS stated_flops
    FROM events JOIN args USING (run, rank, event_id)
    -- An XSpace names its planes, and its JSON has no categories.
    WHERE _is_device_work(kind) AND (pid ^@ '/device:' OR cat IS NULL)
)
SELECT
    run, rank, step, event_id, op,
    CASE
        WHEN stated IS NOT NULL THEN stated
        -- TensorFlow marks only the gradients. JAX's names start with a call, such as `jit(f)`.
        WHEN op <> '' AND NOT contains(op, '(') AND bool_or(stated = 'backward') OVER later
            AND NOT coalesce(bool_or(stated = 'backward') OVER earlier, false) THEN 'forward'
    END AS phase,
    CASE
        -- These enclose other ops, which have rows of their own.
        WHEN hlo_category IN ('while', 'conditional', 'call') THEN 0
        -- XLA cannot see into a hand-written kernel.
        WHEN hlo_category = 'custom-call' THEN nullif(stated_flops, 0)
        ELSE stated_flops
    END AS flops
FROM named
WINDOW
    on_device AS (PARTITION BY run, rank, step, device ORDER BY ts_ns, event_id),
    earlier AS (on_device ROWS UNBOUNDED PRECEDING),
    later AS (on_device ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING);
