-- Each name's mean and variance over the steps in `kept`, with `labels` in place of names. It has a
-- row per rank, and one with no rank for the mean over ranks: the ranks of a step move together, so
-- they are one sample.
WITH totals AS (
    SELECT
        rank, if($has_steps, step, 0) AS step, side, kind, name, is_mark, class, label,
        coalesce(sum(ns), 0) AS ns, count(*) AS calls
    FROM _diff_events LEFT JOIN labels USING (rank, event_id)
    GROUP BY ALL
),
named AS (
    SELECT
        totals.* REPLACE (
            if(is_mark, 'annotation', kind) AS kind,
            CASE
                WHEN is_mark THEN 'ProfilerStep (outside any op)'
                WHEN side = 'host' AND _is_engine_mark(name) THEN 'engine step (outside any op)'
                ELSE coalesce(name, '')
            END AS name
        ),
        coalesce(CASE
            WHEN side = 'device' THEN class = 'communication'
            WHEN kind = 'runtime' THEN _is_sync(name) OR blocking_call(name) IN ('copy', 'async_copy')
            ELSE _is_host_collective(name) OR ends_with(name, 'wait_tensor')
        END, false) AS is_wait,
        -- A wait is never blamed on a module or a shape.
        label IS NOT NULL AND (NOT is_wait OR $by IN ('op', 'category')) AS is_labelled
    FROM totals
),
work AS (
    SELECT
        rank, step, side, is_wait,
        if(is_labelled, $by, kind) AS kind, if(is_labelled, label, name) AS name,
        sum(ns) AS ns, sum(calls)::BIGINT AS calls
    FROM named
    WHERE is_labelled OR $by NOT IN ('op', 'category')
    GROUP BY ALL
),
cells AS (
    FROM work JOIN (SELECT rank, step, repeats FROM kept) USING (rank, step)
    UNION ALL BY NAME
    SELECT *, '' AS side, 'step' AS kind, 'step time' AS name, false AS is_wait, repeats AS calls
    FROM kept WHERE ns IS NOT NULL
),
samples AS (
    SELECT rank, side, kind, name, is_wait, ns / repeats AS ns, calls / repeats AS calls FROM cells
    UNION ALL
    SELECT NULL, side, kind, name, is_wait, sum(ns) / min(marks), sum(calls) / min(marks)
    FROM cells JOIN (SELECT step, sum(repeats) AS marks FROM kept GROUP BY step) USING (step)
    GROUP BY step, side, kind, name, is_wait
),
counts AS (SELECT rank, count(DISTINCT step) AS steps FROM kept GROUP BY ROLLUP (rank))
SELECT
    samples.rank, side, kind, name, is_wait, sum(ns) / steps AS mean,
    -- The second term is for the steps in which the name is absent, and so takes no time.
    count(*) * (var_pop(ns) + avg(ns) ** 2 * (steps - count(*)) / steps)
        / greatest(steps - 1, 1) AS variance,
    sum(calls) / steps AS calls, count(*) = steps AS is_steady
FROM samples JOIN counts ON counts.rank IS NOT DISTINCT FROM samples.rank
GROUP BY samples.rank, side, kind, name, is_wait, steps
