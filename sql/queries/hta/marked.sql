-- The `marks` of ops, passed on to the calls below them and to what those launched.
WITH places AS (
    SELECT unnest(range(tree_index, tree_index + descendants + 1)) AS tree_index, mark
    FROM marks JOIN events ON event_id = op_id
),
hosts AS (SELECT event_id, mark FROM places JOIN events USING (tree_index))
SELECT event_id, mark AS args FROM hosts
UNION ALL
SELECT work.event_id, mark FROM _device_events AS work JOIN hosts ON launch_id = hosts.event_id
