-- The ops that autograd numbers or runs, by `role`: a `backward` root, a `forward` op outside any
-- root, or the outermost forward op inside one, which checkpointing had to `recompute`. The test is
-- that of `op_context`, without the cost of placing every op in its module.
CREATE OR REPLACE VIEW _autograd_ops AS
WITH ops AS (
    SELECT
        run, rank, step, name, tid, ts_ns, dur_ns, sequence_number, frame_id, tree_index,
        tree_index + descendants AS last_index, true AS is_root
    FROM _backward_roots
    UNION ALL
    SELECT
        run, rank, step, name, tid, ts_ns, dur_ns, sequence_number, frame_id, tree_index,
        tree_index + descendants, false
    FROM events
    WHERE sequence_number >= 0 AND fwd_thread_id = 0 AND tree_index IS NOT NULL
),
placed AS (
    SELECT
        *,
        max(if(is_root, tree_index, NULL)) OVER earlier AS root_index,
        arg_max(if(is_root, coalesce(frame_id, -1), NULL), tree_index) OVER earlier AS root_frame_id,
        coalesce(tree_index <= max(if(is_root, last_index, NULL)) OVER earlier, false) AS is_in_root,
        coalesce(tree_index <= max(if(is_root, NULL, last_index)) OVER earlier, false) AS is_nested
    FROM ops
    -- With the step among the keys, a filter on it reaches the files.
    WINDOW earlier AS (
        PARTITION BY run, rank, step ORDER BY tree_index, NOT is_root
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    run, rank, step, name, tid, ts_ns, dur_ns, sequence_number, tree_index, last_index,
    CASE WHEN is_root THEN 'backward' WHEN is_in_root THEN 'recompute' ELSE 'forward' END AS role,
    if(role = 'recompute', root_index, NULL) AS root_index
FROM placed
-- A backward pass with create_graph=True numbers its own ops. Where there are stacks, no Python code
-- ran them; elsewhere, an op such as `aten::gelu_backward` among them gives it away.
WHERE role <> 'recompute' OR NOT is_nested AND frame_id IS DISTINCT FROM root_frame_id
QUALIFY role <> 'recompute'
    OR NOT bool_or(role = 'recompute' AND name LIKE 'aten::%backward%') OVER (
        PARTITION BY run, rank, step ORDER BY tree_index
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    );
