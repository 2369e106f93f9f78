-- The op tree of one run and rank, or of all where they are NULL. A filter cannot pass through
-- a recursive CTE, so it goes inside.
CREATE OR REPLACE MACRO _op_tree(of_run, of_rank) AS TABLE
WITH RECURSIVE nodes AS MATERIALIZED (
    SELECT
        run, rank, event_id, parent_id, depth, kind, coalesce(name, '') AS label, name,
        ts_ns, dur_ns, self_ns, gpu_self_ns, gpu_total_ns, step, tree_index
    -- A name that depends on an argument is not looked up until the macro is called. Otherwise
    -- creating it would list every rank's files.
    FROM query_table(if(of_run IS NULL, '_op_times', '_op_times'))
    WHERE (of_run IS NULL OR run = of_run) AND (of_rank IS NULL OR rank = of_rank)
),
tree AS (
    SELECT *, label AS path FROM nodes WHERE parent_id IS NULL
    UNION ALL
    SELECT child.*, parent.path || ' > ' || child.label
    FROM tree AS parent
    JOIN nodes AS child
        ON child.run = parent.run AND child.rank = parent.rank AND child.parent_id = parent.event_id
)
SELECT
    run, rank, event_id, parent_id, depth, name, path, dur_ns, self_ns, gpu_self_ns, gpu_total_ns,
    kind, ts_ns, step, tree_index
FROM tree;
