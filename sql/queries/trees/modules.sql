-- One rank's time and calls by module. Time outside modules goes by phase.
SELECT module, if(module IS NULL, phase, NULL) AS phase, 0 AS calls,
    sum(self_ns)::BIGINT AS self_ns, sum(gpu_self_ns)::BIGINT AS gpu_self_ns
FROM module_breakdown GROUP BY ALL
UNION ALL
SELECT own.path, NULL, sum(calls)::BIGINT, 0, 0
FROM (SELECT path_hash, longest_hash, count(*) AS calls FROM _module_calls GROUP BY ALL) AS counted
JOIN _module_paths AS own ON own.path_hash = counted.path_hash
JOIN _module_paths AS longest ON longest.path_hash = longest_hash
WHERE NOT ends_with(longest.path, '/' || own.path)
GROUP BY own.path
