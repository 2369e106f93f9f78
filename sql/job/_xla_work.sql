-- The work of JAX and TensorFlow: device events, or on a CPU, ops. `op` is the framework's full name
-- for one, or empty.
CREATE OR REPLACE VIEW _xla_work AS
SELECT
    run, rank, step, event_id, kind,
    concat_ws(' ', args ->> 'name', nullif(args ->> 'tf_op', 'XlaModule:'), args ->> 'level 0') AS op,
    regexp_matches(op, '(?i)(^|[^a-z])train|jvp\(') AS hints_at_training,
    CASE
        -- These enclose other ops, which have rows of their own.
        WHEN (args ->> 'hlo_category') IN ('while', 'conditional', 'call') THEN NULL
        -- XLA cannot see into a hand-written kernel.
        WHEN (args ->> 'hlo_category') = 'custom-call' AND (args ->> 'flops') = '0' THEN NULL
        ELSE try_cast(args ->> 'flops' AS DOUBLE)
    END AS flops
FROM events JOIN args USING (run, rank, event_id)
-- An XSpace names its planes, and its JSON has no categories.
WHERE _is_device_work(kind) AND (pid ^@ '/device:' OR cat IS NULL)
    OR kind = 'op' AND op_info IS NOT NULL AND pid ^@ '/host:';
