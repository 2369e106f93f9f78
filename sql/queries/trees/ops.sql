-- One rank's calls, merged by path, with all steps as one. A path is known by a hash, as spelling
-- it out for each call would take far longer.
WITH RECURSIVE calls AS MATERIALIZED (
    SELECT event_id, parent_id, self_ns, gpu_self_ns,
        if(marks_step IS NULL, coalesce(name, ''), 'ProfilerStep') AS name
    FROM _op_times
),
tree AS (
    SELECT *, 0::UBIGINT AS above, hash(name) AS path FROM calls WHERE parent_id IS NULL
    UNION ALL
    SELECT child.*, tree.path, hash(tree.path, child.name)
    FROM tree JOIN calls AS child ON child.parent_id = tree.event_id
)
SELECT path, above, name, count(*) AS calls, sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns
FROM tree GROUP BY ALL
