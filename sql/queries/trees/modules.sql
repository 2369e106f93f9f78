-- One rank's time and calls by module. Time outside modules goes by phase.
SELECT module, if(module IS NULL, phase, NULL) AS phase, 0 AS calls,
    sum(self_ns)::BIGINT AS self_ns, sum(gpu_self_ns)::BIGINT AS gpu_self_ns
FROM module_breakdown GROUP BY ALL
UNION ALL
SELECT path, NULL, count(*), 0, 0 FROM _module_calls
WHERE path = longest_path OR NOT ends_with(longest_path, '/' || path)
GROUP BY path
