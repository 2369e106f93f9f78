-- A row if the trace may itself hold a capture or an eager pass of a graph that it replays.
WITH work AS (
    SELECT
        launch_id, symbol_id,
        launch_id IN (SELECT event_id FROM events WHERE kind = 'runtime' AND _is_graph_launch(name))
            AS is_replayed
    FROM events
    WHERE kind = 'kernel'
)
SELECT 1 FROM events WHERE kind = 'runtime' AND contains(name, 'StreamBeginCapture')
UNION ALL
SELECT 1
FROM (FROM work WHERE is_replayed)
LEFT JOIN (SELECT DISTINCT symbol_id, 1 AS ran FROM work WHERE NOT is_replayed) USING (symbol_id)
GROUP BY launch_id
HAVING count(ran) > count(*) / 2
LIMIT 1
