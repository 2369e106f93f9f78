-- The rows of `_stall_spans` that touch a rank's focus.
CREATE OR REPLACE VIEW _focus_stalls AS
SELECT span.* FROM _stall_spans AS span JOIN _focus AS focus USING (run, rank)
WHERE span.to_ns > focus.since_ns AND span.from_ns < focus.finish_ns;
