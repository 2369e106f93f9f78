-- The fields of `TypicalStep`.
SELECT
    step, rank, step_ns, from_ns AS start_ns, finish_ns, dur_ns AS host_ns, source, batch_type,
    requests, tokens, samples, (total_ns / samples)::BIGINT AS mean_ns
FROM _run_steps
ORDER BY is_main DESC, total_ns DESC
