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
        {path: path, longest_path: longest_path, ts_ns: ts_ns} AS mark
    FROM _module_calls
),
user_marks AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, descendants, name AS mark
    FROM frames
    WHERE is_user_frame(name) AND tree_index IS NOT NULL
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
    root.mark.id AS root_id,
    annotation.mark AS annotation,
    code.mark AS source_line,
    CASE
        WHEN root.mark IS NULL THEN if(module.mark IS NULL, 'other', 'forward')
        WHEN module.mark.ts_ns >= root.mark.ts_ns THEN 'recompute'
        -- A forward op inside a root. Where there are stacks, one that no Python code ran belongs
        -- to a backward pass with create_graph=True.
        WHEN numbered.mark > root.mark.tree_index
            AND (h.frame_id IS NULL OR h.frame_id IS DISTINCT FROM root.mark.frame_id)
            THEN 'recompute'
        WHEN root.mark.accumulates THEN 'accumulate_grad'
        ELSE 'backward'
    END AS phase,
    CASE
        WHEN root.mark IS NULL THEN module.mark.path
        WHEN module.mark.ts_ns >= root.mark.ts_ns THEN module.mark.longest_path
    END AS module
FROM hosts AS h
ASOF LEFT JOIN _regions('root_marks') AS root
    ON root.run = h.run AND root.rank = h.rank AND h.tree_index >= root.first_index
ASOF LEFT JOIN _regions('numbered_marks') AS numbered
    ON numbered.run = h.run AND numbered.rank = h.rank AND h.tree_index >= numbered.first_index
ASOF LEFT JOIN _regions('annotation_marks') AS annotation
    ON annotation.run = h.run AND annotation.rank = h.rank
    AND h.tree_index >= annotation.first_index
ASOF LEFT JOIN _regions('module_marks') AS module
    ON module.run = h.run AND module.rank = h.rank AND h.frame_index >= module.first_index
ASOF LEFT JOIN _regions('user_marks') AS code
    ON code.run = h.run AND code.rank = h.rank AND h.frame_index >= code.first_index;
