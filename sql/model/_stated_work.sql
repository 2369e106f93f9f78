-- Device events that state their own op and place in the model, since their launch does not: the
-- kernels of a graph, and XLA's.
CREATE OR REPLACE VIEW _stated_work AS
SELECT
    run, rank, event_id, launch_id, step, device, kind, name, dur_ns, op_info,
    op_info ->> 'op' AS op, op_info ->> 'input_dims' AS input_dims, op_info ->> 'phase' AS phase,
    op_info ->> 'module' AS module, op_info ->> 'source_line' AS source_line,
    op_info ->> 'annotation' AS annotation
FROM events
WHERE op_info IS NOT NULL AND _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL;
