-- Whether a gap is short enough to be only the cost of going from one kernel to the next.
CREATE OR REPLACE MACRO _is_pause(gap_ns) AS gap_ns < 30_000;
