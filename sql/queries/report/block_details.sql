-- The `blocks` of a timeline in order, with what a click on each shows.
SELECT
    blocks.* REPLACE (if(side = 0, -1, rank) AS rank), if(side = 0, rank, NULL) AS path_rank,
    context.op, coalesce(context.input_dims, own.input_dims) AS input_dims, context.module, context.source_line,
    own.launch_id, launch.name AS launch, own.ts_ns - launch.ts_ns AS since_launch_ns,
    reasons.edge, reasons.after, reasons.after_id, reasons.delay_ns, reasons.is_inferred::TINYINT AS is_inferred
FROM blocks
LEFT JOIN (SELECT rank, event_id, ts_ns, input_dims, launch_id FROM events) AS own USING (rank, event_id)
LEFT JOIN (SELECT rank, event_id, op, input_dims, module, source_line FROM kernel_context) AS context USING (rank, event_id)
LEFT JOIN (SELECT rank, event_id AS launch_id, name, ts_ns FROM events WHERE kind = 'runtime') AS launch
    USING (rank, launch_id)
LEFT JOIN reasons USING (rank, event_id)
ORDER BY if(side = 0, -1, blocks.rank), side, length(track), track, depth, blocks.ts_ns, event_id
