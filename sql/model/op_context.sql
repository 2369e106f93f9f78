-- Where in the model each op, annotation and runtime call belongs. One row per call. Backward
-- work takes the module and source line of the forward op that it differentiates.
--
-- event_id     BIGINT   The call.
-- kind         VARCHAR  `op`, `annotation` or `runtime`.
-- name         VARCHAR  Name as recorded.
-- phase        VARCHAR  `forward` (in a module), `backward`, `recompute` (forward run again for a
--                       checkpoint), `accumulate_grad` or `other`.
-- module       VARCHAR  Path of the innermost module, as in `Net_0/Block_1/Linear_3`.
-- source_line  VARCHAR  Innermost frame that `is_user_frame` accepts, as `file.py(line): function`.
-- annotation   VARCHAR  Innermost annotation on its thread, other than a step.
-- root_id      BIGINT   Nearest backward root around it.
-- step         BIGINT   Step in which it started.
-- self_ns      BIGINT   Duration less the time in children.
--
-- @needs: stacks
-- @order: event_id
CREATE OR REPLACE VIEW op_context AS
SELECT own.* REPLACE (
    coalesce(op_info ->> 'phase', phase) AS phase, coalesce(op_info ->> 'module', module) AS module
)
FROM _contexts('events', 'backward_links') AS own
-- XLA's ops on a CPU state their own.
LEFT JOIN (SELECT run, rank, event_id, op_info FROM events WHERE op_info IS NOT NULL AND kind = 'op')
    USING (run, rank, event_id);
