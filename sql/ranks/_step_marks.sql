-- How long each marked step took on the host.
--
-- @partial: views across ranks read this in place of the events
CREATE OR REPLACE VIEW _step_marks AS
SELECT run, rank, dur_ns FROM events WHERE marks_step IS NOT NULL;
