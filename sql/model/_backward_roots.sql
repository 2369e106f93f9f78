-- The ops in which autograd runs one node. Before 2022 the node's own op stands at the top level.
CREATE OR REPLACE VIEW _backward_roots AS
SELECT
    run, rank, event_id, name, pid, tid, ts_ns, frame_id, tree_index, descendants,
    CASE WHEN sequence_number >= 0 THEN sequence_number END AS sequence_number,
    fwd_thread_id, dur_ns, step
FROM events
WHERE kind = 'op' AND tree_index IS NOT NULL AND (
    name ^@ 'autograd::engine::evaluate_function: '
    OR (depth = 0 AND regexp_matches(name, 'Backward\d*$|^torch::autograd::AccumulateGrad$'))
);
