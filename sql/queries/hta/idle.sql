-- Each stream's gaps by cause, in microseconds. Those under $delay are kernel waits.
SELECT
    rank::BIGINT AS rank, coalesce(stream, -1) AS stream,
    if(is_host_wait, 'host_wait', if(gap_ns < $delay * 1000, 'kernel_wait', 'other')) AS idle_category,
    coalesce(sum(gap_ns), 0) / 1000 AS idle_time, count(gap_ns)::DOUBLE AS count,
    avg(gap_ns) / 1000 AS mean, stddev(gap_ns) / 1000 AS std, min(gap_ns) / 1000 AS min,
    quantile_cont(gap_ns, 0.25) / 1000 AS "25%", median(gap_ns) / 1000 AS "50%",
    quantile_cont(gap_ns, 0.75) / 1000 AS "75%", max(gap_ns) / 1000 AS max
FROM idle_gaps GROUP BY ALL ORDER BY ALL
