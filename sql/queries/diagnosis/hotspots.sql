-- The kernels and the host ops with the most time, as the mean over ranks. There are more than are
-- shown, as a kernel's short label is the more telling the more of its relatives are known.
WITH by_rank AS (
    SELECT true AS on_device, rank, name, count(*) AS calls, sum(dur_ns) AS time_ns
    FROM _device_events GROUP BY ALL
    UNION ALL
    -- A step's own time is whatever no op covers, which names nothing to look at.
    SELECT false, rank, name, sum(calls), sum(self_ns)
    FROM op_breakdown WHERE NOT (name ^@ 'ProfilerStep#' OR _is_engine_mark(name)) GROUP BY ALL
)
SELECT
    on_device, name, sum(calls) / (SELECT count(*) FROM ranks) AS calls,
    sum(time_ns) / (SELECT count(*) FROM ranks) AS mean_ns,
    100 * (sum(time_ns) / sum(sum(time_ns)) OVER (PARTITION BY on_device)) AS pct,
    max(time_ns) AS highest_ns, first(rank ORDER BY time_ns DESC, rank) AS highest_rank
FROM by_rank
GROUP BY on_device, name
HAVING sum(time_ns) > 0
QUALIFY row_number() OVER (PARTITION BY on_device ORDER BY sum(time_ns) DESC, name) <= 200
ORDER BY mean_ns DESC, name
