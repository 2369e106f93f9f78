-- The annotations that mark steps on the host, where their time is known.
CREATE OR REPLACE VIEW _step_marks AS
SELECT run, rank, event_id, marks_step AS step, ts_ns, dur_ns
FROM events WHERE marks_step IS NOT NULL AND tree_index IS NOT NULL;
