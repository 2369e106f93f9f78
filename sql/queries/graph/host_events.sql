-- The calls that overlap a stretch of one rank.
SELECT
    event_id, name, pid, coalesce(true_tid, tid) AS tid, ts_ns, dur_ns,
    (kind = 'runtime')::TINYINT AS is_call, parent_id,
    (hash(pid, tid) >> 1)::BIGINT AS thread_key, _is_loader(name)::TINYINT AS is_loader,
    (marks_step IS NOT NULL OR step_info IS NOT NULL)::TINYINT AS is_step,
    (marks_step IS NOT NULL)::TINYINT AS is_mark
FROM events
WHERE ts_ns <= $to_ns AND ts_ns + dur_ns >= $from_ns AND tree_index IS NOT NULL
