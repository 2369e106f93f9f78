-- Activation checkpointing runs part of the forward pass twice. This finds it by forward ops
-- inside a backward root, as `op_context` does, but without placing every op in its module.
CREATE OR REPLACE VIEW _recompute AS
WITH roots AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, descendants, {frame_id: frame_id} AS mark FROM _backward_roots
),
again AS NOT MATERIALIZED (
    SELECT op.run, op.rank, op.name, op.dur_ns, op.tree_index, op.tree_index + op.descendants AS last_index
    FROM (FROM events WHERE sequence_number >= 0 AND fwd_thread_id = 0 AND tree_index IS NOT NULL) AS op
    ASOF JOIN _regions('roots') AS root
        ON root.run = op.run AND root.rank = op.rank AND op.tree_index >= root.first_index
    WHERE root.mark IS NOT NULL
        AND (op.frame_id IS NULL OR op.frame_id IS DISTINCT FROM root.mark.frame_id)
    QUALIFY op.tree_index > coalesce(max(last_index) OVER (
        PARTITION BY op.run, op.rank ORDER BY op.tree_index
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), -1)
),
launched AS (
    SELECT work.run, work.rank, again.tree_index, sum(work.dur_ns) AS gpu_ns
    FROM _launched AS work
    ASOF JOIN again
        ON again.run = work.run AND again.rank = work.rank AND work.tree_index >= again.tree_index
    WHERE work.tree_index <= last_index
    GROUP BY ALL
),
names AS (
    SELECT run, rank, name, count(*) AS calls, sum(dur_ns) AS host_ns, sum(gpu_ns) AS gpu_ns
    FROM again
    LEFT JOIN launched USING (run, rank, tree_index)
    GROUP BY ALL
)
SELECT
    run, rank, 'recompute' AS finding, coalesce(sum(gpu_ns), sum(host_ns)) AS launched_ns,
    format('{:,} forward ops ran again during backward, taking {} on the {}, most in {}.',
        sum(calls)::BIGINT, _duration(launched_ns), if(sum(gpu_ns) IS NULL, 'host', 'device'),
        arg_max(name, (coalesce(gpu_ns, 0), host_ns))) AS evidence,
    'If memory allows (`tracewh show memory_peak`), checkpoint fewer blocks, or keep the results of '
    || 'matrix products with selective checkpointing.' AS advice
FROM names
GROUP BY run, rank;
