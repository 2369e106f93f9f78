-- The distinct sequences of device work that graph launches ran, with the events of each launch
-- after those of the one before.
WITH work AS (
    SELECT
        launch_id, event_id, step, stream, ts_ns, dur_ns, _node_name(kind, name) AS name,
        json_extract_string(args, ['grid', 'block', 'graph node id']) AS stated,
        -- Nodes are numbered as they are captured, whereas parallel branches run in any order.
        try_cast(stated[3] AS UBIGINT) AS node
    FROM events LEFT JOIN args USING (event_id)
    WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL
        AND launch_id IN (SELECT event_id FROM events WHERE kind = 'runtime' AND _is_graph_launch(name))
),
launches AS (
    SELECT
        any_value(step) AS step,
        count(DISTINCT node) = count(*) OR count(DISTINCT stream) <= 1 AS is_ordered,
        list({node: node, ts_ns: ts_ns, event_id: event_id, dur_ns: dur_ns, name: coalesce(name, 0),
            grid: _volume(stated[1]), block: _volume(stated[2])}) AS nodes,
        count(node) = count(*) AS is_numbered
    FROM work
    GROUP BY launch_id
),
ordered AS (
    SELECT
        step, is_ordered,
        list_sort([struct_update(n, node := if(is_numbered, n.node, 0)) FOR n IN nodes]) AS nodes
    FROM launches
)
SELECT
    [n.name FOR n IN nodes] AS names, [n.grid FOR n IN nodes] AS grids,
    [n.block FOR n IN nodes] AS blocks, tokens, requests, is_ordered,
    flatten(list([n.event_id FOR n IN nodes] ORDER BY nodes[1].event_id)) AS event_ids,
    flatten(list([n.dur_ns FOR n IN nodes] ORDER BY nodes[1].event_id)) AS durations
FROM ordered LEFT JOIN _batches USING (step)
GROUP BY ALL
ORDER BY event_ids[1]
