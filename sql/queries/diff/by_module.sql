-- The module of each call and device event.
SELECT rank, event_id, coalesce(module, '(no module)') AS label FROM op_context
UNION ALL
SELECT rank, event_id, coalesce(module, '(no module)') FROM kernel_context
