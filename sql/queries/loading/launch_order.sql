-- The calls that launch one kernel, copy or memset, in order. `graph` numbers the capture that a
-- call was part of, and is NULL for eager work. `tokens` is the size that an engine gave either.
WITH calls AS (FROM events WHERE kind = 'runtime' AND tree_index IS NOT NULL),
launches AS (
    SELECT
        event_id, parent_id, name, pid, ts_ns, step, tree_index,
        CASE
            WHEN contains(name, 'Memcpy') THEN 'memcpy' WHEN contains(name, 'Memset') THEN 'memset'
        END AS kind
    FROM calls
    WHERE regexp_matches(name, '^(cuda|cu|hip)\w*(Launch\w*Kernel|Memcpy|Memset)')
        AND NOT contains(name, 'Graph')
),
work AS (
    SELECT
        coalesce(outer_call.event_id, launch_id) AS event_id, min(work.event_id) AS work_id,
        arg_min(_node_name(work.kind, work.name), work.event_id) AS name
    FROM events AS work
    JOIN launches AS own ON own.event_id = launch_id
    LEFT JOIN launches AS outer_call ON outer_call.event_id = own.parent_id
    WHERE _is_device_work(work.kind)
    GROUP BY ALL
),
-- A backward pass is captured on another thread, so these hold for the whole process.
brackets AS (
    SELECT pid, ts_ns, if(contains(name, 'Begin'), event_id, NULL) AS graph
    FROM calls
    WHERE regexp_matches(name, '^(cuda|cu|hip)Stream(Begin|End)Capture')
),
labels AS (
    SELECT pid, ts_ns, ts_ns + dur_ns AS end_ns, regexp_extract(name, '\d+')::BIGINT AS tokens
    FROM events
    WHERE kind = 'annotation' AND regexp_matches(name, '^capture_\d{1,9}_[A-Z]')
),
placed AS (
    SELECT
        launch.*, work.name AS work_name, coalesce(work_id, launch.event_id) AS described_id,
        if(work_id IS NULL, bracket.graph, NULL) AS graph,
        if(launch.ts_ns < label.end_ns, label.tokens, NULL) AS stated_tokens
    -- The runtime's call may hold the driver's.
    FROM (FROM launches WHERE coalesce(parent_id, -1) NOT IN (SELECT event_id FROM launches)) AS launch
    LEFT JOIN work USING (event_id)
    ASOF LEFT JOIN brackets AS bracket ON bracket.pid = launch.pid AND launch.ts_ns >= bracket.ts_ns
    ASOF LEFT JOIN labels AS label ON label.pid = launch.pid AND launch.ts_ns >= label.ts_ns
)
SELECT
    placed.event_id, graph,
    -- ROCm's calls name their kernel. CUDA's do not, but Inductor names its op after the kernel.
    coalesce(work_name, _node_name(placed.kind, coalesce(
        args ->> 'kernel', if(op.name ^@ 'triton_', op.name, NULL)
    ))) AS name,
    _volume(args ->> 'grid') AS grid, _volume(args ->> 'block') AS block,
    coalesce(stated_tokens, if(graph IS NULL, batch.tokens, NULL)) AS tokens,
    -- Equal for the launches at the same place in equal calls of an op.
    CASE WHEN op.kind = 'op' AND op.input_dims IS NOT NULL THEN hash(
        op.name, op.input_dims, op.input_types, placed.name, count(*) OVER siblings,
        row_number() OVER (siblings ORDER BY placed.tree_index)
    ) END AS call
FROM placed
LEFT JOIN args ON args.event_id = described_id
LEFT JOIN events AS op ON op.event_id = placed.parent_id
LEFT JOIN _batches AS batch ON batch.step = placed.step
WINDOW siblings AS (PARTITION BY placed.parent_id)
ORDER BY graph, placed.ts_ns, placed.tree_index
