-- Python's collector pauses a rank, and with it all that wait for that rank. It falls on a few steps,
-- which the median passes over, so it counts by its mean.
--
-- @scope: run
CREATE OR REPLACE VIEW _garbage_collection AS
WITH by_step AS (
    SELECT
        run, step, max(collecting_ns) AS pause_ns, avg(period_ns) AS period_ns, avg(is_chosen::INTEGER) AS chosen,
        list(rank) FILTER (100 * collecting_ns > period_ns) AS paused
    FROM _paced_stalls
    GROUP BY run, step
),
paced AS (
    SELECT *, first_value(pause_ns) OVER own AS typical_ns, first_value(period_ns) OVER own AS typical_period_ns
    FROM by_step
    WINDOW own AS (PARTITION BY run ORDER BY chosen DESC, step)
),
pauses AS (
    SELECT
        run, avg(pause_ns) AS mean_ns, max(pause_ns) AS longest_ns, count(step) AS step_count,
        count(paused) AS paused_steps, arg_max(step, pause_ns) AS worst_step,
        list_sort(list_distinct(flatten(list(paused)))) AS paused_ranks,
        avg(_beyond_typical(pause_ns - typical_ns, period_ns - typical_period_ns)) AS beyond_ns
    FROM paced
    GROUP BY run
),
own AS (
    SELECT
        run, rank, sum(collecting_ns) AS own_ns,
        count(*) OVER (PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) AS peers,
        coalesce(max((own_ns, -rank)) OVER (
            PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
        ) < (own_ns, -rank), true) AS is_worst
    FROM _paced_stalls
    GROUP BY run, rank
),
stalls AS (
    SELECT run, rank, list({from_ns: from_ns, to_ns: to_ns, factor: 0.0}) AS host
    FROM _focus_stalls WHERE cause = 'garbage_collection'
    GROUP BY run, rank
)
SELECT
    run, rank, 'garbage_collection' AS finding, if(is_worst, mean_ns, 0) AS cost_ns,
    if(step_count > 1, beyond_ns, NULL) AS beyond_ns,
    'Python''s collector stops the job for ' || CASE
        WHEN step_count > 1 THEN format('up to {} (step {}), in {} of {} steps',
            _duration(longest_ns), worst_step, paused_steps, step_count)
        ELSE _duration(longest_ns)
    END || CASE
        WHEN peers = 0 THEN ''
        WHEN len(paused_ranks) > 4 THEN format(', on {:,} ranks', len(paused_ranks))
        ELSE format(', on rank{} {}', if(len(paused_ranks) = 1, '', 's'), array_to_string(paused_ranks, ', '))
    END || '.' AS evidence,
    'Call gc.freeze() after set-up, or gc.disable() and collect only now and then'
    || if(peers = 0, '.', ', on all ranks at once.') AS advice,
    'the pauses are gone' AS what_if, host, 'steps' AS shown_by, ['straggler'] AS explains
FROM own
JOIN pauses USING (run)
LEFT JOIN stalls USING (run, rank)
WHERE own_ns > 0;
