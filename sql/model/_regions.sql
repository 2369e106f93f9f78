-- Cuts a tree's indexes into regions by the innermost marked node around them, so that "nearest
-- marked ancestor" is an ASOF join on `tree_index >= first_index`, with no recursion. `marks`
-- names a table of run, rank, tree_index, descendants and `mark`, which comes out NULL between
-- marked nodes. `level` counts the marked nodes around.
CREATE OR REPLACE MACRO _regions(marks) AS TABLE
WITH boundaries AS (
    SELECT
        run, rank,
        unnest([tree_index, tree_index + descendants + 1]) AS first_index,
        unnest([1, -1]) AS change,
        unnest([mark, NULL]) AS opened
    FROM query_table(marks)
),
levels AS (
    SELECT
        run, rank, first_index, any_value(opened) AS opened,
        (sum(sum(change)::BIGINT) OVER so_far)::BIGINT AS level
    FROM boundaries
    GROUP BY run, rank, first_index
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY first_index ROWS UNBOUNDED PRECEDING)
)
SELECT
    run, rank, first_index, level, opened IS NOT NULL AS is_opening,
    arg_max(opened, first_index) OVER (
        PARTITION BY run, rank, level ORDER BY first_index ROWS UNBOUNDED PRECEDING
    ) AS mark
FROM levels;
