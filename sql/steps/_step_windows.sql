-- Each step from its start on the host until its finish. The next starts no earlier, so windows
-- never overlap. Unlike periods, they leave out the time between marks.
CREATE OR REPLACE VIEW _step_windows AS
SELECT run, rank, event_id, step, greatest(ts_ns, previous_finish_ns) AS from_ns, finish_ns AS to_ns
FROM _step_finishes;
