-- Each call of an nn.Module, with its path from the module frames around it.
CREATE OR REPLACE VIEW _module_calls AS
WITH marks AS NOT MATERIALIZED (
    SELECT
        run, rank, tree_index, descendants,
        {label: name[12:], ts_ns: ts_ns, descendants: descendants} AS mark
    FROM frames
    WHERE name ^@ 'nn.Module: ' AND tree_index IS NOT NULL
),
-- A row for each level of each call. The ancestor at a level is the last call to open there.
ladder AS (
    SELECT run, rank, first_index, level, mark, unnest(range(1, level + 1)) AS rung
    FROM _regions('marks')
    WHERE is_opening
),
ancestors AS (
    SELECT
        *,
        last_value(if(rung = level, mark.label, NULL) IGNORE NULLS) OVER (
            PARTITION BY run, rank, rung ORDER BY first_index ROWS UNBOUNDED PRECEDING
        ) AS ancestor
    FROM ladder
),
calls AS (
    SELECT
        run, rank, first_index AS tree_index, level,
        mark.label AS label, mark.ts_ns AS ts_ns, mark.descendants AS descendants,
        array_to_string(list_transform(list_sort(list({rung: rung, name: ancestor})), lambda a: a.name), '/') AS path
    FROM ancestors
    GROUP BY ALL
)
SELECT
    *,
    -- A recompute begins inside the model, so its path is only the end of the forward call's.
    first_value(path) OVER (
        PARTITION BY run, rank, label ORDER BY level DESC, ts_ns ROWS UNBOUNDED PRECEDING
    ) AS longest_path
FROM calls;
