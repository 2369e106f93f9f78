-- For each host event, the names under which an allocation inside it is reported.
CREATE OR REPLACE VIEW _memory_owners AS
WITH hosts AS (
    SELECT
        run, rank, event_id, kind, name, tree_index, descendants,
        kind = 'op' AND name ^@ 'aten::' AS is_aten
    FROM events
    WHERE tree_index IS NOT NULL
),
covered AS (
    -- An event is inside an ATen op if the subtree of an earlier one reaches as far as it.
    SELECT
        *,
        coalesce(max(if(is_aten, tree_index + descendants, NULL)) OVER earlier >= tree_index, false)
            AS is_inside
    FROM hosts
    WINDOW earlier AS (
        PARTITION BY run, rank ORDER BY tree_index ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    run, rank, event_id, name AS op,
    if(is_inside, last_value(if(is_inside, NULL, name) IGNORE NULLS) OVER so_far, name) AS outer_op
FROM covered
WINDOW so_far AS (PARTITION BY run, rank ORDER BY tree_index ROWS UNBOUNDED PRECEDING);
