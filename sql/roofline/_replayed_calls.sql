-- `_op_calls` for the ops that graphs replay.
CREATE OR REPLACE VIEW _replayed_calls AS
WITH outermost AS (
    SELECT run, rank, op_info, name, input_dims, input_types, args, category, is_first
    FROM _stated_ops JOIN _op_formulas USING (name)
    WHERE input_dims IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY run, rank, op_info ORDER BY height DESC) = 1
),
by_step AS (
    SELECT
        run, rank, step, device, op.name, op.input_dims, input_types, args, category,
        phase IS NOT DISTINCT FROM 'recompute' AS is_recomputed,
        count(*) FILTER (is_first) AS calls, sum(dur_ns) AS gpu_ns,
        sum(dur_ns) FILTER (kernel_class(kind, work.name) = 'compute') AS compute_ns,
        bool_or(_is_tf32(work.name)) AS is_tf32
    FROM _stated_work AS work JOIN outermost AS op USING (run, rank, op_info)
    GROUP BY ALL
)
SELECT
    run, rank, name, input_dims, input_types, device, is_tf32, category, args, calls, gpu_ns,
    -- Only a step's sum is asked for, so its first call takes all the time.
    [{step: step, tree_index: NULL::BIGINT, compute_ns: if(call = 0, compute_ns, 0),
        is_recomputed: is_recomputed} FOR call IN range(calls)] AS instances
FROM by_step;
