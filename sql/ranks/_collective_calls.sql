-- Each rank's communication kernels, copies and gloo spans, with what the trace says about them.
CREATE OR REPLACE VIEW _collective_calls AS
WITH work AS (
    SELECT
        *,
        coalesce(collective_op_id, event_id) AS call_id,
        max(ts_ns + dur_ns) OVER (
            PARTITION BY run, rank, call_id ORDER BY ts_ns, event_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_ns
    FROM _launched
    WHERE class = 'communication'
),
spans AS (
    -- The first of a call's copies stands for all, and lasts for as long as any of them runs.
    SELECT
        run, rank, arg_min(event_id, ts_ns) AS event_id, min(name) AS name, min(step) AS step,
        min(ts_ns) AS ts_ns,
        sum(greatest(ts_ns + dur_ns - greatest(ts_ns, covered_ns), 0))::BIGINT AS dur_ns,
        min(coalesce(launch_ts_ns, ts_ns)) AS issued_ns,
        min(coalesce(collective_op_id, op_id)) AS op_id,
        'stream ' || coalesce(min(stream), 0) AS lane,
        min(transfers) AS noted, count(collective_op_id) > 0 AS is_copy, sum(bytes) AS copied_bytes,
        true AS is_blocking
    FROM work
    GROUP BY run, rank, call_id
    UNION ALL
    -- The span of an `isend` or `irecv` lasts until its `wait()`, around whatever ran meanwhile.
    SELECT
        run, rank, event_id, name, step, ts_ns, dur_ns, ts_ns, event_id, 'gloo', transfers, false, NULL,
        descendants = 0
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
        -- These traces seldom name a group, and each process has other numbers for the same streams.
        if(profiler IS NULL OR lane = 'gloo', lane, 'lane ' || dense_rank() OVER (
            PARTITION BY spans.run, spans.rank ORDER BY length(lane), lane)) AS shared_lane,
        coalesce(own.meta, of_op.meta, above.meta) AS meta,
        list_transform(try_cast(op.input_types::JSON AS VARCHAR[]), lambda t: _dtype_bytes(t)) AS sizes,
        list_position(list_transform(sizes, lambda size: size IS NOT NULL), true) AS first_tensor,
        try_cast(op.input_dims::JSON -> (first_tensor - 1) AS BIGINT[]) AS dims,
        try(list_reduce(dims, lambda a, b: a * b, sizes[first_tensor]::BIGINT)) AS input_bytes,
        op.input_types,
        json_transform(noted, '[{"operation": "VARCHAR", "peer": "BIGINT", "tag": "VARCHAR",
            "bytes": "BIGINT", "process_group": "VARCHAR", "group_size": "BIGINT"}]') AS batch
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
worded AS (
    SELECT
        *,
        _is_signal(name) AS is_signal,
        -- Kernel names come last: all-to-all runs as SendRecv, and on ROCm everything as Generic.
        regexp_extract(
            lower(replace(if(is_signal, name, concat_ws(' ', meta."Collective name", op_name, name)), '_', '')),
            'allreduce|allgather|reducescatter|alltoall|sendrecv|broadcast|barrier|crossdevicereduce'
            || '|reduce|gather|scatter|send|recv|dispatch|combine'
        ) AS word,
        batch IS NOT NULL AND word IN ('', 'send', 'recv', 'sendrecv') AS is_batch,
        array_to_string(list_reverse_sort(list_distinct([t.operation FOR t IN batch])), '') AS batch_word
    FROM gathered
),
named AS (
    SELECT
        *,
        CASE if(is_batch, batch_word, word)
            WHEN 'allreduce' THEN 'all_reduce' WHEN 'crossdevicereduce' THEN 'all_reduce'
            WHEN 'allgather' THEN 'all_gather' WHEN 'reducescatter' THEN 'reduce_scatter'
            WHEN 'alltoall' THEN 'all_to_all' WHEN 'sendrecv' THEN 'send_recv'
            WHEN 'send' THEN 'send' WHEN 'recv' THEN 'recv'
            ELSE nullif(word, '')
        END AS operation,
        coalesce(meta."Group size", batch[1].group_size, world_size) AS group_size
    FROM worded
),
sized AS (
    SELECT
        *,
        if(operation IN ('gather', 'scatter'),
            try(least(nullif(meta."In msg nelems", 0), nullif(meta."Out msg nelems", 0)) * group_size),
            greatest(meta."In msg nelems", meta."Out msg nelems")) AS elements,
        CASE
            WHEN is_signal THEN NULL
            -- The two directions do not share a link.
            WHEN is_batch AND lane <> 'gloo' THEN greatest(
                list_sum([t.bytes FOR t IN batch IF t.operation = 'send']),
                list_sum([t.bytes FOR t IN batch IF t.operation = 'recv']))::BIGINT
            ELSE coalesce(
                try(elements * _dtype_bytes(meta.dtype)),
                -- An op that copies may be fused with a product, whose input is not the buffer.
                if(is_copy, NULL, input_bytes)
                    * if(operation IN ('all_gather', 'gather', 'scatter'), group_size, 1)
            )
        END AS bytes
    FROM named
)
SELECT
    run, rank, event_id, name, step, ts_ns, dur_ns, ts_ns + dur_ns AS end_ns, issued_ns,
    operation, bytes, group_size, lane = 'gloo' AS is_on_host, is_blocking,
    least(copied_bytes, bytes * CASE
        WHEN operation = 'all_reduce' THEN 2 * (group_size - 1) / group_size
        WHEN operation IN ('all_gather', 'reduce_scatter', 'all_to_all', 'barrier', 'gather', 'scatter')
            THEN (group_size - 1) / group_size
        ELSE 1
    END) AS bus_bytes,
    coalesce(meta."Process Group Name", batch[1].process_group) AS process_group,
    meta."Process Group Description" AS purpose,
    coalesce(process_group || coalesce(' ' || meta."Process Group Ranks", ''), shared_lane) AS group_key,
    nullif(meta.Seq, -1) AS seq,
    nullif(meta."Comms Id", '0') AS comms_id,
    is_batch OR coalesce(operation IN ('send', 'recv'), false) AS is_transfer,
    -- Peers are world ranks. One of two ranks has no choice, but XLA's sends may go to the host.
    if(is_transfer, [
        struct_update(t, peer := coalesce(
            t.peer, if(world_size = 2 AND rank < 2 AND _is_host_collective(op_name), 1 - rank, NULL)))
        FOR t IN if(is_batch, batch, [{
            operation: operation, peer: if(operation = 'send', meta."Dst Rank", meta."Src Rank"),
            tag: NULL, bytes: bytes, process_group: process_group, group_size: group_size
        }])
    ], NULL) AS transfers,
    -- Nobody leaves these before the last member has arrived. A copy waits before it starts.
    coalesce(operation IN ('all_reduce', 'all_gather', 'reduce_scatter', 'all_to_all', 'barrier'), false)
        AND NOT is_copy AS is_rendezvous,
    -- What all members of one collective have in common. All-to-all sizes may differ.
    CASE
        WHEN is_copy THEN concat('copies ', operation, ' ', bytes)
        WHEN operation IN ('all_to_all', 'gather', 'scatter')
            THEN concat(operation, ' ', coalesce(meta.dtype, input_types))
        ELSE concat(coalesce(operation, name), ' ', bytes)
    END AS signature
FROM sized;
