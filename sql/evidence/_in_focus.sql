-- Whether an event of this step and start belongs to a row of `_focus`. A step's number can come twice.
CREATE OR REPLACE MACRO _in_focus(focus, step, ts_ns) AS
(focus.step IS NULL OR focus.step = step) AND ts_ns BETWEEN focus.since_ns AND focus.finish_ns;
