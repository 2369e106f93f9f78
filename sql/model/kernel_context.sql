-- From each device event back to the op, module and source line that launched it. One row per
-- row of `gpu_events`. A graph's kernel has those of its capture, and XLA's work those that the
-- framework gave it.
--
-- event_id     BIGINT   The device event.
-- name         VARCHAR  Its name as recorded.
-- dur_ns       BIGINT   Its duration.
-- step         BIGINT   Step in which it was launched.
-- op_id        BIGINT   The op or annotation around its launch.
-- op           VARCHAR  That one's name, or the captured or XLA op's; NULL in a graph with no capture.
-- input_dims   VARCHAR  Input shapes of `op`.
-- phase        VARCHAR  As in `op_context`, or `no_launch`.
-- module       VARCHAR  As in `op_context`.
-- source_line  VARCHAR  As in `op_context`.
-- annotation   VARCHAR  As in `op_context`.
--
-- @needs: device, stacks, launches
-- @order: event_id
CREATE OR REPLACE VIEW kernel_context AS
WITH calls AS (FROM events WHERE kind = 'runtime')
SELECT
    work.run, work.rank, work.event_id, work.name, work.dur_ns, work.step,
    work.op_id, coalesce(stated.op, op.name) AS op,
    if(stated.op IS NULL, op.input_dims, stated.input_dims) AS input_dims,
    coalesce(stated.phase, launch.phase, 'no_launch') AS phase,
    coalesce(stated.module, launch.module) AS module,
    coalesce(stated.source_line, launch.source_line) AS source_line,
    coalesce(stated.annotation, launch.annotation) AS annotation
FROM _launched AS work
LEFT JOIN _stated_work AS stated
    ON stated.run = work.run AND stated.rank = work.rank AND stated.event_id = work.event_id
LEFT JOIN _contexts('calls', 'backward_links') AS launch
    ON launch.run = work.run AND launch.rank = work.rank AND launch.event_id = work.launch_id
LEFT JOIN (FROM events WHERE descendants > 0) AS op
    ON op.run = work.run AND op.rank = work.rank
    -- What encloses a replay is not the op of any one kernel.
    AND op.event_id = if(_is_graph_launch(work.launch_name), NULL, work.op_id);
