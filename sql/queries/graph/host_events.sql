-- The calls that overlap a stretch of one rank.
SELECT
    event_id, name, pid, coalesce(true_tid, tid) AS tid, ts_ns, dur_ns,
    (kind = 'runtime')::TINYINT AS is_call,
    (marks_step IS NOT NULL OR step_info IS NOT NULL)::TINYINT AS is_step
FROM events
WHERE ts_ns <= $to_ns AND ts_ns + dur_ns >= $from_ns AND tree_index IS NOT NULL
