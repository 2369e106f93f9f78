-- What a warehouse holds. One row per run.
SELECT
    run, count(*) AS ranks, max(world_size) AS world_size,
    coalesce(any_value(counted.marks), 0) AS steps, sum(entries)::BIGINT AS entries,
    max(end_ns - start_ns) AS dur_ns, sum(len(warnings))::BIGINT AS warnings,
    if(count(*) = 1, min(source), min(parse_dirpath(source))) AS source
FROM ranks
LEFT JOIN (
    SELECT run, count(DISTINCT step) AS marks FROM _step_marks GROUP BY run
) AS counted USING (run)
GROUP BY run
ORDER BY run
