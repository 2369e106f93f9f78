-- The device is idle until the host launches more, and not because of the loader.
CREATE OR REPLACE VIEW _host_bound AS
WITH starved AS (
    SELECT
        run, rank, count(*) FILTER (launch_ts_ns > gap_start_ns AND gap_ns > 0) AS waits,
        count(*) AS launches, sum(gap_ns) FILTER (launch_ts_ns > gap_start_ns) AS idle_ns
    FROM _rank_gaps
    GROUP BY run, rank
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
    run, rank, 'host_bound' AS finding, idle_ns - coalesce(stalled_ns, 0) AS total_ns,
    format('The device ran dry before {:,} of {:,} launches. The host spends most in {} ({}).',
        waits, launches, _brief(op), _duration(op_ns)) AS evidence,
    'Give the device more for each call: a larger batch, torch.compile or jax.jit, or CUDA graphs '
    || '(mode="reduce-overhead"). Profiling with stacks or shapes slows the host, so check '
    || 'without them too.' AS advice,
    'a host twice as fast' AS what_if,
    pattern, 0.5 AS factor
FROM starved
JOIN busiest USING (run, rank)
JOIN top_level USING (run, rank)
LEFT JOIN _loader_stalls USING (run, rank);
