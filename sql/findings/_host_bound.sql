-- The device is idle until the host launches more, for no cause with a name of its own.
CREATE OR REPLACE VIEW _host_bound AS
WITH starved AS (
    SELECT
        run, rank, any_value(samples) AS samples,
        sum(gaps) FILTER (cause = 'launch_delay')::BIGINT AS waits,
        coalesce(sum(dur_ns) FILTER (cause IN ('host_work', 'host_sync', 'launch_delay')), 0) AS idle_ns
    FROM _step_idle
    GROUP BY run, rank, device
    -- Devices that take turns are each idle while the host waits for the other.
    QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY idle_ns, device) = 1
),
busiest AS (
    SELECT run, rank, arg_max(name, self_ns) AS op, max(self_ns) AS op_ns
    FROM (SELECT run, rank, name, sum(self_ns) AS self_ns FROM events WHERE self_ns > 0 GROUP BY ALL)
    WHERE NOT (_is_sync(name) OR _is_loader(name) OR name ^@ 'ProfilerStep#')
    GROUP BY run, rank
),
-- Scaling a host event scales all inside it, so these names stand for all of the host's work.
top_level AS (
    SELECT run, rank, '^(?:' || string_agg(DISTINCT choice, '|' ORDER BY choice) || ')$' AS pattern
    FROM (
        SELECT run, rank, CASE
            WHEN name ^@ 'ProfilerStep#' THEN 'ProfilerStep#.*'
            WHEN name ^@ 'autograd::engine::' THEN 'autograd::engine::.*'
            ELSE regexp_escape(name)
        END AS choice
        FROM (SELECT DISTINCT run, rank, name FROM events WHERE depth = 0 AND NOT name ^@ 'gloo:')
    )
    GROUP BY run, rank
)
SELECT
    run, rank, 'host_bound' AS finding, (idle_ns / samples)::BIGINT AS cost_ns,
    format('The device ran dry before {:,} launch(es){}. The host spends most in {} ({} in all).',
        ceil(coalesce(waits, 1) / samples)::BIGINT, if(samples > 1, ' per step', ''), _brief(op),
        _duration(op_ns)) AS evidence,
    'Give the device more for each call: a larger batch, torch.compile or jax.jit, or CUDA graphs '
    || '(mode="reduce-overhead"). Profiling with stacks or shapes slows the host, so check '
    || 'without them too.' AS advice,
    'a host twice as fast' AS what_if,
    pattern, 0.5 AS factor
FROM starved
JOIN busiest USING (run, rank)
JOIN top_level USING (run, rank);
