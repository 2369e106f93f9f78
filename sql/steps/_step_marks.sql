-- Each step on the host, however it was found. It owns what starts from `ts_ns` until `until_ns`.
-- The host is done with it at `done_ns`, which is past the mark where XLA runs on a CPU.
CREATE OR REPLACE VIEW _step_marks AS
SELECT
    run, rank, event_id, marks_step AS step, ts_ns, dur_ns, ts_ns + dur_ns AS until_ns,
    if(starts_with(name, 'ProfilerStep#'), 'profiler', 'xla') AS source, name, ts_ns + dur_ns AS done_ns
FROM events
WHERE marks_step IS NOT NULL AND tree_index IS NOT NULL AND step_info IS NULL
UNION ALL
SELECT
    run, rank, event_id, step, _integer(step_info ->> 'ts_ns'),
    _integer(step_info ->> 'dur_ns'), _integer(step_info ->> 'until_ns'),
    step_info ->> 'source', step_info ->> 'name', _integer(step_info ->> 'done_ns')
FROM events
WHERE step_info <> '{}' AND step IS NOT NULL;
