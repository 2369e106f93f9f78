-- How many steady steps of the $typical one's kind take a quarter longer, and the slowest. Its `cause` is
-- a name that accounts for half of what it takes more; communication only if nothing that it may wait for does.
WITH paced AS (
    SELECT step, avg(period_ns) AS period_ns FROM _steady_steps
    WHERE batch_type IS NOT DISTINCT FROM $batch_type
    GROUP BY step
),
slow AS (
    SELECT count(*) AS steps, arg_max(step, (period_ns, -step)) AS step, max(period_ns) AS slowest_ns
    FROM paced WHERE period_ns > 1.25 * $step_ns
),
names AS (
    SELECT
        rank, kind, name, hlo_category,
        sum(coalesce(self_ns, dur_ns) * if(step = $typical, -1, 1)) AS more_ns
    FROM events
    WHERE step IN ($typical, (SELECT step FROM slow)) AND marks_step IS NULL
        AND (tree_index IS NOT NULL OR _is_device_work(kind))
    GROUP BY ALL
)
SELECT slow.*, rank, _brief(name) AS cause, more_ns
FROM slow
LEFT JOIN names ON 2 * more_ns >= slowest_ns - $step_ns AND (kind <> 'runtime' OR blocking_call(name) IS NULL)
    -- Spans that run side by side can add up to more than the step has lost.
    AND NOT (name ^@ 'gloo:' AND more_ns > slowest_ns - $step_ns)
WHERE steps > 0
ORDER BY
    name ^@ 'gloo:' OR kernel_class(kind, _class_name(name, hlo_category)) IS NOT DISTINCT FROM 'communication',
    more_ns DESC, rank, name
LIMIT 1
