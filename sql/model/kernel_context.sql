-- From each device event back to the op, module and source line that launched it. One row per
-- row of `gpu_events`.
--
-- event_id     BIGINT   The device event.
-- name         VARCHAR  Its name as recorded.
-- dur_ns       BIGINT   Its duration.
-- step         BIGINT   Step in which it was launched.
-- op_id        BIGINT   The op or annotation around its launch.
-- op           VARCHAR  That one's name.
-- input_dims   VARCHAR  That one's input shapes.
-- phase        VARCHAR  As in `op_context`, or `no_launch`.
-- module       VARCHAR  As in `op_context`.
-- source_line  VARCHAR  As in `op_context`.
-- annotation   VARCHAR  As in `op_context`.
--
-- @needs: device, stacks
-- @order: event_id
CREATE OR REPLACE VIEW kernel_context AS
WITH calls AS (FROM events WHERE kind = 'runtime')
SELECT
    work.run, work.rank, work.event_id, work.name, work.dur_ns, work.step,
    work.op_id, op.name AS op, op.input_dims,
    coalesce(launch.phase, 'no_launch') AS phase, launch.module, launch.source_line,
    launch.annotation
FROM _launched AS work
LEFT JOIN _contexts('calls', 'backward_links') AS launch
    ON launch.run = work.run AND launch.rank = work.rank AND launch.event_id = work.launch_id
LEFT JOIN (FROM events WHERE descendants > 0) AS op
    ON op.run = work.run AND op.rank = work.rank AND op.event_id = work.op_id;
