-- The steps that are like a rank's chosen one, each with its time lost to the loader and to the
-- collector. With no steps, the trace is the one row.
CREATE OR REPLACE VIEW _paced_stalls AS
WITH alike AS (
    SELECT
        focus.run, focus.rank, steady.step, coalesce(min(steady.period_ns), focus.step_ns) AS period_ns,
        steady.step IS NOT DISTINCT FROM focus.step AS is_chosen
    FROM _focus AS focus
    LEFT JOIN _steady_steps AS steady ON steady.run = focus.run AND steady.rank = focus.rank
        AND steady.batch_type IS NOT DISTINCT FROM focus.batch_type
    GROUP BY focus.run, focus.rank, steady.step, focus.step, focus.step_ns
)
SELECT
    alike.*,
    coalesce(sum(stalled_ns) FILTER (cause = 'data_loading'), 0)::BIGINT AS loading_ns,
    coalesce(sum(stalled_ns) FILTER (cause = 'garbage_collection'), 0)::BIGINT AS collecting_ns
FROM alike
LEFT JOIN _step_stalls AS stall ON stall.run = alike.run AND stall.rank = alike.rank
    AND stall.step IS NOT DISTINCT FROM alike.step
GROUP BY ALL;
