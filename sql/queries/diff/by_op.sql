-- The op around each device event's launch. With no device, the ops themselves.
SELECT
    work.rank, work.event_id,
    coalesce(stated.op, if(_is_graph_launch(launch_name), NULL, op.name), '(no op)') AS label
FROM _launched AS work
LEFT JOIN _stated_work AS stated ON stated.rank = work.rank AND stated.event_id = work.event_id
LEFT JOIN (FROM events WHERE descendants > 0 AND marks_step IS NULL) AS op
    ON op.rank = work.rank AND op.event_id = work.op_id
UNION ALL
SELECT rank, event_id, name FROM events
WHERE kind = 'op' AND NOT EXISTS (FROM events WHERE _is_device_work(kind))
