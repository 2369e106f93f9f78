-- The runtime calls and loader fetches in a rank's focus, with their op and their place in the code.
-- A step can also begin by refilling the queue that a call of the step before drained.
--
-- @keep: several findings read it, and places are costly
CREATE OR REPLACE VIEW _focus_calls AS
WITH calls AS NOT MATERIALIZED (
    SELECT call.*
    FROM (FROM events WHERE (kind = 'runtime' OR _is_loader(name)) AND tree_index IS NOT NULL) AS call
    JOIN _focus AS focus USING (run, rank)
    WHERE _in_focus(focus, call.step, ts_ns)
        OR _is_sync(name) AND ts_ns + dur_ns BETWEEN focus.since_ns - period_ns AND focus.finish_ns
),
-- The op that the user called says more than the one that it ended in.
ops AS (
    SELECT
        op.run, op.rank, op.event_id AS parent_id, op.name AS op, op.kind = 'annotation' AS is_range, op.input_dims,
        if(op.name IN ('aten::_local_scalar_dense', 'aten::copy_'), op.parent_id, NULL) AS caller_id
    FROM events AS op
    WHERE descendants > 0 AND marks_step IS NULL
)
SELECT
    calls.run, calls.rank, calls.event_id, calls.kind, calls.name, ts_ns, dur_ns, tree_index,
    calls.parent_id, op, is_range, input_dims_of_op AS input_dims, caller, module, source_line, annotation
FROM calls
LEFT JOIN (SELECT * RENAME (input_dims AS input_dims_of_op) FROM ops) AS op USING (run, rank, parent_id)
LEFT JOIN (
    SELECT run, rank, event_id AS caller_id, name AS caller FROM events
    WHERE name IN ('aten::item', 'aten::_to_copy')
) AS callers USING (run, rank, caller_id)
LEFT JOIN (
    SELECT run, rank, event_id, module, source_line, annotation FROM _op_places('calls')
) AS places USING (run, rank, event_id);
