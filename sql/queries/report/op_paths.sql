-- Host and device time by path of calls.
SELECT path, sum(dur_ns) AS total_ns, sum(gpu_total_ns) AS gpu_total_ns
FROM op_tree WHERE $here GROUP BY path ORDER BY path
