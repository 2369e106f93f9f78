-- Which forward op each backward op differentiates. One row per backward root whose forward op is
-- known, from the profiler's flows or else from sequence numbers. Under reentrant checkpointing
-- the forward op is the recomputed one.
--
-- forward_id   BIGINT   The forward op.
-- backward_id  BIGINT   The backward op, such as `AddmmBackward0`.
-- root_id      BIGINT   The `autograd::engine::evaluate_function` op around it.
-- method       VARCHAR  `flow` or `sequence_number`.
--
-- @needs: ops
-- @order: root_id
CREATE OR REPLACE VIEW backward_links AS
WITH roots AS NOT MATERIALIZED (
    SELECT
        root.run, root.rank, root.event_id AS root_id, root.pid, root.tid, root.ts_ns,
        root.sequence_number, root.fwd_thread_id,
        coalesce(arg_min(child.event_id, child.tree_index), min(root.event_id)) AS backward_id,
        coalesce(min(child.ts_ns), min(root.ts_ns)) AS backward_ts_ns
    FROM _backward_roots AS root
    LEFT JOIN (FROM events WHERE kind = 'op' AND parent_id IS NOT NULL) AS child
        ON child.run = root.run AND child.rank = root.rank AND child.parent_id = root.event_id
        AND child.name = replace(root.name, 'autograd::engine::evaluate_function: ', '')
    GROUP BY ALL
),
numbered AS NOT MATERIALIZED (
    SELECT run, rank, event_id, pid, tid, ts_ns, tree_index, sequence_number
    FROM events
    WHERE kind = 'op' AND tree_index IS NOT NULL
        AND sequence_number >= 0 AND coalesce(fwd_thread_id, 0) = 0
        AND NOT regexp_matches(name, '^autograd::engine::|Backward\d*$')
),
arrows AS (
    SELECT
        run, rank,
        any_value({pid: pid, tid: tid, ts_ns: ts_ns}) FILTER (ph = 's') AS start,
        any_value({pid: pid, tid: tid, ts_ns: ts_ns}) FILTER (ph = 'f') AS finish
    FROM flows
    WHERE cat = 'fwdbwd'
    GROUP BY run, rank, flow_id
),
by_flow AS (
    SELECT
        roots.run, roots.rank, root_id, any_value(op.tid) AS tid,
        -- With a coarse clock several ops start at once, and the number tells them apart.
        arg_max(op.event_id, (
            op.sequence_number IS NOT DISTINCT FROM roots.sequence_number, op.tree_index
        )) AS forward_id
    FROM roots
    JOIN arrows
        ON arrows.run = roots.run AND arrows.rank = roots.rank AND finish.pid = roots.pid
        AND finish.tid = roots.tid AND finish.ts_ns = roots.backward_ts_ns
    JOIN (FROM events WHERE kind = 'op') AS op
        ON op.run = roots.run AND op.rank = roots.rank
        AND op.pid = start.pid AND op.tid = start.tid AND op.ts_ns = start.ts_ns
    GROUP BY ALL
),
-- Several ops share a number, and the last of them made the node. Each thread counts for itself.
by_number AS (
    SELECT
        roots.run, roots.rank, root_id, op.tid, arg_max(op.event_id, op.tree_index) AS forward_id
    FROM roots
    JOIN numbered AS op
        ON op.run = roots.run AND op.rank = roots.rank AND op.pid = roots.pid
        AND op.sequence_number = roots.sequence_number AND op.ts_ns < roots.ts_ns
    GROUP BY ALL
),
candidates AS (
    SELECT run, rank, root_id, list({tid: tid, forward_id: forward_id}) AS options
    FROM by_number
    GROUP BY ALL
),
-- Nothing maps a root's `Fwd thread id` to a tid. Flows show it, as do numbers that only one
-- thread has; it is known if all of the better evidence agrees.
evidence AS (
    SELECT
        roots.run, roots.rank, roots.root_id, backward_id, options,
        by_flow.forward_id AS flow_forward_id,
        min(by_flow.tid) OVER same_thread AS flow_tid,
        max(by_flow.tid) OVER same_thread AS other_flow_tid,
        min(if(len(options) = 1, options[1].tid, NULL)) OVER same_thread AS sole_tid,
        max(if(len(options) = 1, options[1].tid, NULL)) OVER same_thread AS other_sole_tid
    FROM roots
    LEFT JOIN by_flow USING (run, rank, root_id)
    LEFT JOIN candidates USING (run, rank, root_id)
    WINDOW same_thread AS (
        PARTITION BY roots.run, roots.rank, roots.pid, fwd_thread_id
        -- No ties exist to exclude, but saying so keeps DuckDB from turning this into a join.
        ORDER BY roots.root_id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
linked AS (
    SELECT
        *,
        CASE
            WHEN flow_tid = other_flow_tid THEN flow_tid
            WHEN flow_tid IS NULL AND sole_tid = other_sole_tid THEN sole_tid
        END AS forward_tid,
        list_filter(options, lambda option: option.tid = forward_tid)[1].forward_id AS numbered_id
    FROM evidence
)
SELECT
    run, rank, coalesce(flow_forward_id, numbered_id) AS forward_id, backward_id, root_id,
    if(flow_forward_id IS NULL, 'sequence_number', 'flow') AS method
FROM linked
WHERE forward_id IS NOT NULL;
