-- The job waits while the loader fetches a batch. Workers deliver in bursts, so the wait may fall on
-- a few steps, on one rank or another, and counts by its mean. One step's wait alone may be the start
-- of an epoch.
--
-- @scope: run
CREATE OR REPLACE VIEW _data_loading AS
WITH own AS (
    SELECT run, rank, max(if(is_chosen, loading_ns, 0)) AS typical_ns, sum(loading_ns) AS total_ns
    FROM _paced_stalls
    GROUP BY run, rank
),
by_step AS (
    SELECT run, step, max(loading_ns) AS loading_ns, avg(period_ns) AS period_ns, avg(is_chosen::INTEGER) AS chosen
    FROM _paced_stalls
    GROUP BY run, step
),
paced AS (
    SELECT
        *, arg_max(loading_ns, chosen) OVER alike AS chosen_ns,
        least(loading_ns, greatest(chosen_ns, nth_value(loading_ns, 2) OVER alike)) AS usual_ns
    FROM by_step
    WINDOW alike AS (
        PARTITION BY run ORDER BY loading_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
),
waits AS (
    SELECT
        run, count(*) AS step_count, count(*) FILTER (20 * loading_ns > period_ns) AS stalled_steps,
        avg(usual_ns) AS mean_ns, max(usual_ns) AS longest_ns,
        least(mean_ns - max(chosen_ns), avg(period_ns) - min(period_ns)) AS beyond_ns,
        mean_ns > 1.5 * max(chosen_ns) AS is_bursty
    FROM paced
    GROUP BY run
),
worst AS (SELECT run, arg_max(rank, (total_ns, -rank)) AS worst_rank FROM own GROUP BY run),
fetches AS (
    SELECT
        run, rank, arg_max(_place(NULL, source_line), dur_ns) FILTER (_is_loader(name)) AS place,
        bool_or(kind = 'runtime') AS has_device
    FROM _focus_calls
    GROUP BY run, rank
),
stalls AS (
    SELECT run, rank, list({from_ns: from_ns, to_ns: to_ns, factor: 0.0}) AS host
    FROM _focus_stalls WHERE cause = 'data_loading'
    GROUP BY run, rank
)
SELECT
    run, rank, 'data_loading' AS finding, if(is_bursty, if(rank = worst_rank, mean_ns, 0), typical_ns) AS cost_ns,
    if(is_bursty, waits.beyond_ns, NULL) AS beyond_ns,
    -- With no device, workers would share the job's cores.
    if(has_device, 2, 5) AS least_pct,
    format('The {} waits {} for the {}{}{}.',
        if(has_device, 'device', 'job'),
        if(is_bursty,
            format('up to {}, in {} of {} steps,', _duration(longest_ns), stalled_steps, step_count),
            _duration(typical_ns)),
        loader, coalesce(place, ''),
        CASE WHEN loads_in_process THEN ', which has no workers' WHEN has_workers THEN ', whose workers fall behind' ELSE '' END
    ) AS evidence,
    CASE
        WHEN loads_in_process THEN 'Load in the background: DataLoader(num_workers=4 or more, '
            || if(has_device, 'pin_memory=True, ', '') || 'persistent_workers=True).'
        WHEN has_workers THEN 'Raise num_workers, or make a sample cheaper: decode it ahead of time.'
        ELSE 'Read it through a DataLoader with num_workers, or make a sample cheaper.'
    END AS advice,
    'loading is hidden' AS what_if, host, '^enumerate\(Data' AS pattern, 0.0 AS factor,
    if(has_device, 'gpu_gaps', 'op_breakdown') AS shown_by, ['straggler'] AS explains
FROM own
JOIN waits USING (run)
JOIN worst USING (run)
JOIN _job_traits USING (run, rank)
LEFT JOIN fetches USING (run, rank)
LEFT JOIN stalls USING (run, rank)
WHERE loader IS NOT NULL;
