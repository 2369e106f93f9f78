-- The device events of JAX and TensorFlow. `op` is the framework's full name for one, or empty.
CREATE OR REPLACE VIEW _xla_work AS
SELECT
    run, rank, step, event_id,
    concat_ws(' ', args ->> 'name', nullif(args ->> 'tf_op', 'XlaModule:'), args ->> 'level 0') AS op,
    CASE
        -- These enclose other ops, which have rows of their own.
        WHEN (args ->> 'hlo_category') IN ('while', 'conditional', 'call') THEN NULL
        -- XLA cannot see into a hand-written kernel.
        WHEN (args ->> 'hlo_category') = 'custom-call' AND (args ->> 'flops') = '0' THEN NULL
        ELSE try_cast(args ->> 'flops' AS DOUBLE)
    END AS flops
FROM events JOIN args USING (run, rank, event_id)
-- An XSpace names its planes, and its JSON has no categories.
WHERE _is_device_work(kind) AND (pid ^@ '/device:' OR cat IS NULL);
