-- Ops with their input shapes, and the device events that they launched.
WITH ops AS (
    SELECT rank, event_id, name || ' ' || input_dims AS label
    FROM events WHERE kind = 'op' AND input_dims IS NOT NULL
)
FROM ops
UNION ALL
SELECT work.rank, work.event_id, label
FROM _launched AS work JOIN ops ON ops.rank = work.rank AND ops.event_id = work.op_id
ANTI JOIN (FROM _stated_work WHERE op IS NOT NULL) AS stated
    ON stated.rank = work.rank AND stated.event_id = work.event_id
UNION ALL
SELECT rank, event_id, op || ' ' || input_dims FROM _stated_work WHERE input_dims IS NOT NULL
