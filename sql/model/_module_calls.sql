-- Each call of an nn.Module. A hash stands for its path from the module frames around it, which
-- `_module_paths` spells out, so that a deep call costs no more than a shallow one.
CREATE OR REPLACE VIEW _module_calls AS
WITH marks AS NOT MATERIALIZED (
    SELECT
        run, rank, tree_index, descendants,
        {label: name[12:], ts_ns: ts_ns, descendants: descendants} AS mark
    FROM frames
    WHERE name ^@ 'nn.Module: ' AND tree_index IS NOT NULL
),
edges AS (
    SELECT
        run, rank, level, mark.*, unnest([true, false]) AS opens,
        unnest([first_index, first_index + mark.descendants + 1]) AS tree_index
    FROM _regions('marks')
    WHERE is_opening
),
calls AS (
    -- A call's own hash comes in as it opens, and cancels as it closes.
    SELECT * EXCLUDE (opens), bit_xor(hash(level || '/' || label)) OVER (
        PARTITION BY run, rank ORDER BY tree_index, opens ROWS UNBOUNDED PRECEDING
    ) AS path_hash
    FROM edges
    QUALIFY opens
)
SELECT
    *,
    -- A recompute begins inside the model, so its path is only the end of the forward call's.
    first_value(path_hash) OVER (
        PARTITION BY run, rank, label ORDER BY level DESC, ts_ns ROWS UNBOUNDED PRECEDING
    ) AS longest_hash
FROM calls;
