-- The own surroundings of the host events in the table `points`: the nearest root, annotation,
-- module call and user frame.
CREATE OR REPLACE MACRO _op_places(points) AS TABLE
WITH root_marks AS NOT MATERIALIZED (
    SELECT
        run, rank, tree_index, descendants,
        {id: event_id, ts_ns: ts_ns, frame_id: frame_id, tree_index: tree_index,
            accumulates: name LIKE '%AccumulateGrad'} AS mark
    FROM _backward_roots
),
numbered_marks AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, descendants, tree_index AS mark
    FROM events
    WHERE sequence_number >= 0 AND fwd_thread_id = 0 AND tree_index IS NOT NULL
),
annotation_marks AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, descendants, name AS mark
    FROM events
    WHERE kind = 'annotation' AND marks_step IS NULL AND tree_index IS NOT NULL
),
module_marks AS NOT MATERIALIZED (
    SELECT
        run, rank, tree_index, descendants,
        {path_hash: path_hash, longest_hash: longest_hash, ts_ns: ts_ns} AS mark
    FROM _module_calls
),
user_marks AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, descendants, name AS mark
    FROM frames
    WHERE is_user_frame(name) AND tree_index IS NOT NULL
),
-- Each ASOF join holds a copy of all its rows, so the kinds of mark in one tree share a join.
op_regions AS (
    SELECT
        run, rank, first_index,
        (arg_max(any_value(root), first_index) OVER so_far).mark AS root,
        (arg_max(any_value(numbered), first_index) OVER so_far).mark AS numbered,
        (arg_max(any_value(annotation), first_index) OVER so_far).mark AS annotation
    FROM (
        SELECT run, rank, first_index, {mark: mark} AS root FROM _regions('root_marks')
        UNION ALL BY NAME SELECT run, rank, first_index, {mark: mark} AS numbered FROM _regions('numbered_marks')
        UNION ALL BY NAME SELECT run, rank, first_index, {mark: mark} AS annotation FROM _regions('annotation_marks')
    )
    GROUP BY run, rank, first_index
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY first_index ROWS UNBOUNDED PRECEDING)
),
frame_regions AS (
    SELECT
        run, rank, first_index,
        (arg_max(any_value(module), first_index) OVER so_far).mark AS module,
        (arg_max(any_value(code), first_index) OVER so_far).mark AS code
    FROM (
        SELECT run, rank, first_index, {mark: mark} AS module FROM _regions('module_marks')
        UNION ALL BY NAME SELECT run, rank, first_index, {mark: mark} AS code FROM _regions('user_marks')
    )
    GROUP BY run, rank, first_index
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY first_index ROWS UNBOUNDED PRECEDING)
),
hosts AS (
    SELECT
        host.run, host.rank, host.event_id, host.kind, host.name, host.parent_id, host.step,
        host.self_ns, host.tree_index, host.frame_id,
        coalesce(frame.tree_index, -1) AS frame_index
    FROM (FROM query_table(points) WHERE tree_index IS NOT NULL) AS host
    LEFT JOIN frames AS frame
        ON frame.run = host.run AND frame.rank = host.rank AND frame.event_id = host.frame_id
)
SELECT
    h.run, h.rank, h.event_id, h.kind, h.name, h.parent_id, h.step, h.self_ns,
    root.id AS root_id, annotation, code AS source_line,
    CASE
        WHEN root IS NULL THEN if(module IS NULL, 'other', 'forward')
        WHEN module.ts_ns >= root.ts_ns THEN 'recompute'
        -- A forward op inside a root. Where there are stacks, one that no Python code ran belongs
        -- to a backward pass with create_graph=True.
        WHEN numbered > root.tree_index AND (h.frame_id IS NULL OR h.frame_id IS DISTINCT FROM root.frame_id)
            THEN 'recompute'
        WHEN root.accumulates THEN 'accumulate_grad'
        ELSE 'backward'
    END AS phase,
    path AS module
FROM hosts AS h
ASOF LEFT JOIN frame_regions AS stack ON stack.run = h.run AND stack.rank = h.rank AND h.frame_index >= stack.first_index
ASOF LEFT JOIN op_regions AS ops ON ops.run = h.run AND ops.rank = h.rank AND h.tree_index >= ops.first_index
LEFT JOIN _module_paths AS paths ON paths.run = h.run AND paths.rank = h.rank AND paths.path_hash = CASE
    WHEN root IS NULL THEN module.path_hash WHEN module.ts_ns >= root.ts_ns THEN module.longest_hash
END;
