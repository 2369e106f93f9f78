-- A run's typical step for each batch type, on the rank where it took the median time. It is one
-- of those that the most ranks hold, so that it can be followed across them.
--
-- @scope: run
CREATE OR REPLACE VIEW _run_steps AS
WITH held AS (
    SELECT *, count(DISTINCT rank) OVER (PARTITION BY run, step) AS holders FROM _steady_steps
),
pooled AS (
    SELECT * REPLACE (0 AS rank), rank AS own_rank FROM held
    QUALIFY holders = max(holders) OVER (PARTITION BY run, batch_type)
)
SELECT * EXCLUDE (own_rank) REPLACE (own_rank AS rank) FROM _median_steps('pooled');
