-- The device is idle until the host launches more, and not because of the loader.
CREATE OR REPLACE VIEW _host_bound AS
WITH starved AS (
    SELECT
        run, rank, count(*) FILTER (launch_ts_ns > gap_start_ns AND gap_ns > 0) AS waits,
        count(*) AS launches, sum(gap_ns) FILTER (launch_ts_ns > gap_start_ns) AS idle_ns
    FROM _gpu_gaps
    GROUP BY run, rank
),
busiest AS (
    SELECT run, rank, arg_max(name, self_ns) AS op, max(self_ns) AS op_ns
    FROM (
        SELECT run, rank, name, sum(self_ns) AS self_ns
        FROM events
        WHERE self_ns > 0 AND NOT regexp_matches(name, 'Synchronize|^enumerate\(Data|^ProfilerStep#')
        GROUP BY ALL
    )
    GROUP BY run, rank
)
SELECT
    run, rank, 'host_bound' AS finding, idle_ns - coalesce(stalled_ns, 0) AS total_ns,
    format('The device ran dry before {:,} of {:,} launches. The host spends most in {} ({}).',
        waits, launches, _brief(op), _duration(op_ns)) AS evidence,
    'Give the device more for each call: a larger batch, torch.compile, or CUDA graphs '
    || '(mode="reduce-overhead"). Profiling with stacks or shapes slows the host, so check '
    || 'without them too.' AS advice,
    'a host twice as fast' AS what_if,
    '^ProfilerStep#|^autograd::engine::' AS pattern, 0.5 AS factor
FROM starved
JOIN busiest USING (run, rank)
LEFT JOIN _loader_stalls USING (run, rank);
