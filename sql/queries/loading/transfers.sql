-- The sends and receives of each kernel or gloo span that does not name them itself. Their ops come
-- just before it on its thread. `peers` gives the world rank for a place in a gloo group.
WITH tree AS MATERIALIZED (
    SELECT event_id, parent_id, kind, name, ts_ns, dur_ns, tree_index
    FROM events WHERE tree_index IS NOT NULL
),
stated AS (
    SELECT
        tree.*, name ^@ 'c10d::' AS is_gloo,
        if(is_gloo, name[7:10], args->>'Collective name') AS operation,
        if(is_gloo, {
            operation: operation, peer: peers.peer, tag: args->>'$."Concrete Inputs"[3]',
            bytes: NULL, process_group: NULL, group_size: NULL
        }, {
            operation: operation,
            peer: try_cast(args->>if(operation = 'send', 'Dst Rank', 'Src Rank') AS BIGINT),
            tag: NULL,
            bytes: try(greatest((args->>'In msg nelems')::BIGINT, (args->>'Out msg nelems')::BIGINT)
                * _dtype_bytes(args->>'dtype')),
            process_group: args->>'Process Group Name',
            group_size: try_cast(args->>'Group size' AS BIGINT)
        }) AS message
    FROM tree
    JOIN args USING (event_id)
    LEFT JOIN peers ON peers.place = try_cast(args->>'$."Concrete Inputs"[2]' AS BIGINT)
    WHERE name IN ('record_param_comms', 'c10d::send', 'c10d::recv_')
),
carriers AS (
    -- A launch whose kernel was lost still ends its batch.
    SELECT launch.*, work.event_id AS carrier_id, false AS is_gloo
    FROM tree AS launch
    LEFT JOIN tree AS op ON op.event_id = launch.parent_id
    LEFT JOIN (
        SELECT launch_id, arg_min(event_id, ts_ns) AS event_id
        FROM _device_events WHERE class = 'communication' GROUP BY launch_id
    ) AS work ON work.launch_id = launch.event_id
    WHERE work.event_id IS NOT NULL
        OR launch.kind = 'runtime' AND contains(launch.name, 'Launch') AND NOT contains(launch.name, 'Host')
        AND (_is_host_collective(op.name) OR op.name = 'record_param_comms')
    UNION ALL
    SELECT *, event_id, true FROM tree WHERE name IN ('gloo:send', 'gloo:recv')
)
SELECT carrier_id AS event_id, to_json(list(message ORDER BY op.tree_index))::VARCHAR AS transfers
FROM (FROM stated WHERE operation IN ('send', 'recv')) AS op
ASOF JOIN carriers ON carriers.is_gloo = op.is_gloo AND carriers.tree_index > op.tree_index
-- Gloo's span starts inside its op, and a batch is launched after its ops. One that comes earlier is
-- on the next thread.
WHERE carrier_id IS NOT NULL AND carriers.ts_ns >= op.ts_ns
    AND op.is_gloo = (carriers.ts_ns < op.ts_ns + op.dur_ns)
GROUP BY carrier_id
