-- Each rank's communication kernels and gloo spans, with what the trace says about them.
CREATE OR REPLACE VIEW _collective_calls AS
WITH spans AS (
    SELECT run, rank, event_id, name, step, ts_ns, dur_ns, coalesce(launch_ts_ns, ts_ns) AS issued_ns,
        op_id, 'stream ' || coalesce(stream, 0) AS lane
    FROM _launched
    WHERE class = 'communication'
    UNION ALL
    SELECT run, rank, event_id, name, step, ts_ns, dur_ns, ts_ns, event_id, 'gloo'
    FROM events
    WHERE name ^@ 'gloo:' AND tree_index IS NOT NULL
),
described AS NOT MATERIALIZED (
    SELECT run, rank, event_id,
        json_transform(args, '{"Collective name": "VARCHAR", "In msg nelems": "BIGINT",
            "Out msg nelems": "BIGINT", "dtype": "VARCHAR", "Group size": "BIGINT",
            "Process Group Name": "VARCHAR", "Process Group Description": "VARCHAR",
            "Process Group Ranks": "VARCHAR", "Seq": "BIGINT", "Comms Id": "VARCHAR",
            "Src Rank": "BIGINT", "Dst Rank": "BIGINT"}') AS meta
    FROM args
    WHERE contains(args, '"Collective name"')
),
gathered AS (
    -- The metadata is on the kernel, or on the record_param_comms op above its launch. Before
    -- 2024, and for custom kernels, there are only the name and inputs of the op around the launch.
    SELECT
        spans.*, op.name AS op_name, world_size,
        coalesce(own.meta, of_op.meta, above.meta) AS meta,
        list_transform(try_cast(op.input_types::JSON AS VARCHAR[]), lambda t: _dtype_bytes(t)) AS sizes,
        list_position(list_transform(sizes, lambda size: size IS NOT NULL), true) AS first_tensor,
        try_cast(op.input_dims::JSON -> (first_tensor - 1) AS BIGINT[]) AS dims,
        try(list_reduce(dims, lambda a, b: a * b, sizes[first_tensor]::BIGINT)) AS input_bytes,
        op.input_types
    FROM spans
    JOIN ranks USING (run, rank)
    LEFT JOIN (FROM events WHERE kind IN ('op', 'annotation')) AS op
        ON op.run = spans.run AND op.rank = spans.rank AND op.event_id = spans.op_id
    LEFT JOIN described AS own
        ON own.run = spans.run AND own.rank = spans.rank AND own.event_id = spans.event_id
    LEFT JOIN described AS of_op
        ON of_op.run = spans.run AND of_op.rank = spans.rank AND of_op.event_id = spans.op_id
    LEFT JOIN described AS above
        ON above.run = spans.run AND above.rank = spans.rank AND above.event_id = op.parent_id
),
named AS (
    SELECT
        *,
        -- Kernel names come last: all-to-all runs as SendRecv, and on ROCm everything as Generic.
        regexp_extract(
            lower(replace(concat_ws(' ', meta."Collective name", op_name, name), '_', '')),
            'allreduce|allgather|reducescatter|alltoall|sendrecv|broadcast|barrier|crossdevicereduce'
            || '|reduce|gather|scatter|send|recv|dispatch|combine'
        ) AS word,
        CASE word
            WHEN 'allreduce' THEN 'all_reduce' WHEN 'crossdevicereduce' THEN 'all_reduce'
            WHEN 'allgather' THEN 'all_gather' WHEN 'reducescatter' THEN 'reduce_scatter'
            WHEN 'alltoall' THEN 'all_to_all' WHEN 'sendrecv' THEN 'send_recv'
            ELSE nullif(word, '')
        END AS operation,
        coalesce(meta."Group size", world_size) AS group_size,
        coalesce(
            try(greatest(meta."In msg nelems", meta."Out msg nelems") * _dtype_bytes(meta.dtype)),
            input_bytes * if(operation = 'all_gather', group_size, 1)
        ) AS bytes
    FROM gathered
)
SELECT
    run, rank, event_id, name, step, ts_ns, dur_ns, ts_ns + dur_ns AS end_ns, issued_ns,
    operation, bytes, group_size, lane = 'gloo' AS is_on_host,
    meta."Process Group Name" AS process_group,
    meta."Process Group Description" AS purpose,
    coalesce(process_group || coalesce(' ' || meta."Process Group Ranks", ''), lane) AS group_key,
    nullif(meta.Seq, -1) AS seq,
    nullif(meta."Comms Id", '0') AS comms_id,
    -- Peers are named by their place in the group.
    coalesce(list_position(try_cast(meta."Process Group Ranks" AS INTEGER[]), rank) - 1, rank) AS place,
    CASE operation
        WHEN 'send' THEN place || '>' || meta."Dst Rank"
        WHEN 'recv' THEN meta."Src Rank" || '>' || place
    END AS route,
    -- Nobody leaves these before the last member has arrived.
    coalesce(operation IN ('all_reduce', 'all_gather', 'reduce_scatter', 'all_to_all', 'barrier'), false)
        AS is_rendezvous,
    -- What all members of one collective have in common. All-to-all sizes may differ.
    CASE
        WHEN operation IN ('send', 'recv') THEN concat('transfer ', route, ' ', bytes)
        WHEN operation IN ('all_to_all', 'gather', 'scatter')
            THEN concat(operation, ' ', coalesce(meta.dtype, input_types))
        ELSE concat(coalesce(operation, name), ' ', bytes)
    END AS signature
FROM named;
