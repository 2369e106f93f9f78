-- The recorded step that is nearest to `_typical_step`, of those that the most ranks have.
SELECT
    step_ns, marks, steps, step, mark.rank, ts_ns AS start_ns, ts_ns + dur_ns AS end_ns,
    holders = (SELECT count(*) FROM ranks) AS is_on_all_ranks
FROM _step_marks AS mark
JOIN (SELECT step, count(DISTINCT rank) AS holders FROM _step_marks GROUP BY step) USING (step)
CROSS JOIN (FROM _typical_step WHERE rank IS NULL)
ORDER BY holders DESC, abs(dur_ns - step_ns), dur_ns DESC, step, mark.rank, ts_ns
LIMIT 1
