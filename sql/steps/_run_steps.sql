-- A run's typical step for each batch type. A step's period is the mean over ranks, and `rank` is
-- the one nearest to that. Only the steps that the most ranks hold count, so that the typical one
-- can be followed across them.
--
-- @scope: run
-- @keep: findings, stragglers and every headline use it
CREATE OR REPLACE VIEW _run_steps AS
WITH held AS (
    SELECT
        *, count(DISTINCT rank) OVER across AS holders, avg(period_ns) OVER across AS mean_ns
    FROM (
        SELECT *, row_number() OVER (PARTITION BY run, rank, step ORDER BY ts_ns) AS turn FROM _steady_steps
    )
    WINDOW across AS (PARTITION BY run, step, turn, batch_type)
),
pooled AS (
    SELECT * REPLACE (0 AS rank, mean_ns::BIGINT AS period_ns), rank AS own_rank FROM held
    QUALIFY holders = max(holders) OVER (PARTITION BY run, batch_type) AND row_number() OVER (
        PARTITION BY run, step, turn, batch_type ORDER BY abs(held.period_ns - mean_ns), held.rank
    ) = 1
)
SELECT * EXCLUDE (own_rank) REPLACE (own_rank AS rank) FROM _median_steps('pooled');
