-- The fields of `TypicalStep`.
SELECT
    step, rank, step_ns, from_ns AS start_ns, finish_ns, dur_ns AS host_ns, source, batch_type,
    requests, tokens, samples, holders = (SELECT count(*) FROM ranks) AS is_on_all_ranks
FROM _run_steps
ORDER BY is_main DESC, total_ns DESC
