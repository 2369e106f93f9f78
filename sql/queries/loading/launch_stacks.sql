-- Where in the model each launch in `wanted` was made, and the ops around it, innermost first.
WITH calls AS (FROM events SEMI JOIN wanted USING (event_id)),
stacks AS (
    SELECT
        above.launch_id AS event_id,
        list({
            id: op_id, kind: op.kind, name: coalesce(op.name, ''),
            input_dims: if(op.kind = 'op', input_dims, NULL),
            input_types: if(op.kind = 'op', input_types, NULL),
            -- Of the args, only what formulas read: the rest would make every call's text differ.
            args: CASE WHEN op.kind = 'op' THEN nullif(json_merge_patch('{}', json_object(
                'Concrete Inputs', args -> 'Concrete Inputs', 'Input Strides', args -> 'Input Strides'
            ))::VARCHAR, '{}') END
        } ORDER BY op.depth DESC) AS ops
    FROM (FROM op_launches WHERE launch_id IN (FROM wanted)) AS above
    JOIN events AS op ON op.event_id = op_id
    LEFT JOIN args ON args.event_id = op_id
    WHERE marks_step IS NULL AND (step_info IS NULL OR op.kind = 'op')
    GROUP BY above.launch_id
)
SELECT event_id, nullif(phase, 'other') AS phase, module, source_line, coalesce(ops, []) AS ops
FROM _contexts('calls', 'backward_links') LEFT JOIN stacks USING (event_id)
