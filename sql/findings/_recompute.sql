-- Activation checkpointing runs part of the forward pass twice.
CREATE OR REPLACE VIEW _recompute AS
WITH again AS NOT MATERIALIZED (FROM _autograd_ops WHERE role = 'recompute'),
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
