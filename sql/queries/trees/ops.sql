-- One rank's calls, merged by path, with all steps as one. A path is known by a hash, as spelling
-- it out for each call would take far longer.
WITH RECURSIVE calls AS MATERIALIZED (
    SELECT event_id, parent_id, self_ns, gpu_self_ns - gpu_stated_ns AS gpu_self_ns,
        if(marks_step IS NULL, coalesce(op_info ->> 'op', name, ''), 'ProfilerStep') AS name
    FROM _op_times
),
tree AS (
    SELECT *, 0::UBIGINT AS above, hash(name) AS path FROM calls WHERE parent_id IS NULL
    UNION ALL
    SELECT child.*, tree.path, hash(tree.path, child.name)
    FROM tree JOIN calls AS child ON child.parent_id = tree.event_id
),
-- The ops of a graph or of XLA hang below their launch.
stated AS (
    SELECT path AS launch_path, op_info, count(*) AS kernels, sum(dur_ns) AS gpu_ns
    FROM _stated_work JOIN tree ON tree.event_id = launch_id
    GROUP BY ALL
),
stacks AS (
    SELECT
        launch_path, name, if(is_first, kernels, 0) AS calls, if(height = 0, gpu_ns, 0) AS gpu_ns,
        list(name) OVER (PARTITION BY launch_path, op_info ORDER BY height DESC) AS names
    FROM stated JOIN (SELECT op_info, height, name, is_first FROM _stated_ops) USING (op_info)
),
nodes AS (
    SELECT path, above, name, 1 AS calls, self_ns, gpu_self_ns FROM tree
    UNION ALL
    SELECT
        hash(launch_path, names::VARCHAR),
        if(len(names) = 1, launch_path, hash(launch_path, names[:-2]::VARCHAR)), name, calls, 0, gpu_ns
    FROM stacks
)
SELECT path, above, name, sum(calls)::BIGINT AS calls, sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns
FROM nodes GROUP BY ALL
