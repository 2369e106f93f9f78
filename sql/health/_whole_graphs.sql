-- Nsight records a run of a graph as one event by default, whatever ran in it.
CREATE OR REPLACE VIEW _whole_graphs AS
WITH totals AS (
    SELECT
        run, rank, sum(dur_ns) AS all_ns, count(*) FILTER (name ^@ 'CUDA graph ') AS graphs,
        sum(dur_ns) FILTER (name ^@ 'CUDA graph ')::BIGINT AS graphs_ns
    FROM events
    WHERE kind = 'kernel'
    GROUP BY run, rank
)
SELECT
    run, rank, 'whole_graphs' AS problem, if(20 * graphs_ns > all_ns, 'warning', 'info') AS severity,
    graphs AS events, format(
        '{:.0f}% of the kernel time is in graphs that were traced whole. It counts as compute, with any '
        || 'communication and gaps in it. {}',
        100 * graphs_ns / greatest(all_ns, 1), _remedy('nsight', 'whole_graphs')) AS message,
    graphs_ns AS dur_ns
FROM totals
WHERE graphs > 0;
