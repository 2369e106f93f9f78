-- Activation checkpointing runs part of the forward pass twice.
CREATE OR REPLACE VIEW _recompute AS
WITH launched AS (
    SELECT run, rank, launch_id AS event_id, sum(dur_ns) AS gpu_ns FROM gpu_events GROUP BY ALL
),
modules AS (
    SELECT run, rank, module, count(*) FILTER (kind = 'op') AS ops, sum(self_ns) AS host_ns, sum(gpu_ns) AS gpu_ns
    FROM _op_places
    LEFT JOIN launched USING (run, rank, event_id)
    WHERE phase = 'recompute'
    GROUP BY ALL
)
SELECT
    run, rank, 'recompute' AS finding, coalesce(sum(gpu_ns), sum(host_ns)) AS launched_ns,
    format('{:,} forward ops ran again during backward, taking {} on the {}',
        sum(ops)::BIGINT, _duration(launched_ns), if(sum(gpu_ns) IS NULL, 'host', 'device'))
    || coalesce(', most in ' || arg_max(module, (coalesce(gpu_ns, 0), host_ns)), '') || '.' AS evidence,
    'If memory allows (`tracewh show memory_peak`), checkpoint fewer blocks, or keep the results of '
    || 'matrix products with selective checkpointing.' AS advice
FROM modules
GROUP BY run, rank;
