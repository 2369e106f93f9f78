-- The calls of ops with a formula that lie below no other such op, grouped by their inputs, with
-- the device time launched beneath them.
CREATE OR REPLACE VIEW _op_calls AS
WITH ops AS NOT MATERIALIZED (
    SELECT
        run, rank, event_id, tree_index, descendants, name, input_dims, input_types, category, step
    FROM events JOIN _op_formulas USING (name)
    WHERE kind = 'op' AND tree_index IS NOT NULL AND input_dims IS NOT NULL
    -- Autocast calls a product again, with the types that it runs in.
    QUALIFY category NOT IN ('matmul', 'convolution') OR event_id IS DISTINCT FROM
        lead(parent_id) OVER (PARTITION BY run, rank, name ORDER BY tree_index)
),
outermost AS NOT MATERIALIZED (
    FROM ops
    QUALIFY tree_index > coalesce(max(tree_index + descendants) OVER (
        PARTITION BY run, rank ORDER BY tree_index
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), -1)
),
work AS (
    SELECT
        run, rank, op.event_id, sum(dur_ns) AS gpu_ns, min(device) AS device,
        sum(dur_ns) FILTER (class = 'compute') AS compute_ns,
        bool_or(_is_tf32(launched.name)) AS is_tf32
    FROM _launched AS launched ASOF JOIN outermost AS op USING (run, rank, tree_index)
    WHERE launched.tree_index <= op.tree_index + op.descendants
    GROUP BY ALL
),
calls AS (
    SELECT
        run, rank, name, input_dims, input_types, device, is_tf32, category, args, 1 AS calls, gpu_ns,
        [{step: step, tree_index: tree_index, compute_ns: compute_ns, is_recomputed: false}] AS instances
    FROM outermost LEFT JOIN work USING (run, rank, event_id) LEFT JOIN args USING (run, rank, event_id)
    UNION ALL
    FROM _replayed_calls
)
SELECT
    run, rank, name, input_dims, input_types, device, is_tf32,
    CASE WHEN category <> 'elementwise' THEN try(args ->> 'Concrete Inputs') END AS concrete,
    -- Strides matter only where one is 0, as on an expanded input.
    nullif(regexp_extract(args, '"Input Strides": ?(\[[^"]*\b0\b[^"]*\])', 1), '') AS strides,
    sum(calls)::BIGINT AS calls, coalesce(sum(gpu_ns), 0) AS gpu_ns, flatten(list(instances)) AS instances
FROM calls
GROUP BY ALL;
