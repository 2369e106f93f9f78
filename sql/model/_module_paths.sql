-- The path that each hash in `_module_calls` stands for.
CREATE OR REPLACE VIEW _module_paths AS
WITH calls AS (
    SELECT
        run, rank, tree_index, level, label, path_hash,
        row_number() OVER (PARTITION BY run, rank, path_hash ORDER BY tree_index) = 1 AS is_first
    FROM _module_calls
),
-- A path's first call has a row for each level. The ancestor at a level is the last call to open there.
ancestors AS (
    SELECT
        run, rank, path_hash, rung,
        last_value(if(rung = level, label, NULL) IGNORE NULLS) OVER (
            PARTITION BY run, rank, rung ORDER BY tree_index ROWS UNBOUNDED PRECEDING
        ) AS ancestor
    FROM (SELECT *, unnest(range(if(is_first, 1, level), level + 1)) AS rung FROM calls)
    QUALIFY is_first
)
SELECT run, rank, path_hash, string_agg(ancestor, '/' ORDER BY rung) AS path FROM ancestors GROUP BY ALL;
