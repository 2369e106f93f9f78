-- Each rank's focus, with a what-if that takes out of it what is not the job's own time.
SELECT rank, step_ns, set_aside_ns, warm_up_ns, profiler_ns, is_cold, warm_up_steps, culprit, host
FROM _focus
LEFT JOIN (
    SELECT
        run, rank, _brief(arg_max(name, span.to_ns - span.from_ns)) AS culprit,
        list({from_ns: span.from_ns, to_ns: span.to_ns, factor: 0.0::DOUBLE}) AS host
    FROM _focus_stalls AS span JOIN _focus USING (run, rank)
    WHERE cause IN ('warm_up', 'profiler') AND set_aside_ns > 0
    GROUP BY run, rank
) AS stalls USING (run, rank)
LEFT JOIN (
    SELECT run, rank, count(step) AS warm_up_steps FROM _step_stalls WHERE cause = 'warm_up' GROUP BY ALL
) AS warm_ups USING (run, rank)
ORDER BY step_ns DESC, rank
