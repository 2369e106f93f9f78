-- Of some steady steps, the one with the median period for each run, rank and batch type. The
-- type that takes the most time `is_main`. Of two in the middle, the shorter counts, unless it is
-- the trace's first, whose start is the least sure.
CREATE OR REPLACE MACRO _median_steps(candidates) AS TABLE
WITH placed AS (
    SELECT
        *, period_ns AS step_ns, count(*) OVER alike AS samples, sum(period_ns) OVER alike AS total_ns,
        max(period_ns) OVER alike AS slowest_ns,
        row_number() OVER (PARTITION BY run, rank, batch_type ORDER BY period_ns, step, ts_ns) AS place
    FROM query_table(candidates)
    WINDOW alike AS (PARTITION BY run, rank, batch_type)
),
medians AS (
    FROM placed
    QUALIFY row_number() OVER (
        PARTITION BY run, rank, batch_type ORDER BY abs(2 * place - samples - 1), is_first, place
    ) = 1
)
SELECT *, row_number() OVER (PARTITION BY run, rank ORDER BY total_ns DESC, batch_type) = 1 AS is_main
FROM medians;
