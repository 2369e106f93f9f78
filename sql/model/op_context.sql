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
WITH origins AS (
    SELECT run, rank, link.root_id, forward.module, forward.source_line
    FROM backward_links AS link
    JOIN (SELECT *, event_id AS forward_id FROM _op_places) AS forward USING (run, rank, forward_id)
)
SELECT
    own.run, own.rank, event_id, kind, name, phase,
    if(phase = 'backward', origins.module, own.module) AS module,
    if(phase = 'backward', coalesce(origins.source_line, own.source_line), own.source_line)
        AS source_line,
    annotation, own.root_id, step, self_ns
FROM _op_places AS own
LEFT JOIN origins
    ON origins.run = own.run AND origins.rank = own.rank AND origins.root_id = own.root_id;
