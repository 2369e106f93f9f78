-- What the args of XLA's and TensorFlow's work say of its op, with the events that say the same.
WITH work AS (
    SELECT
        event_id, name,
        json_extract_string(args, [
            'tf_op', 'level 0', 'name', 'hlo_op', 'hlo_category', 'hlo_module', 'program_id', 'source'
        ]) AS stated
    FROM events JOIN args USING (event_id)
    WHERE _is_device_work(kind) OR kind = 'op'
)
SELECT
    coalesce(nullif(stated[1], ''), stated[2]) AS tf_op, stated[3] AS scope,
    -- Without the number that tells instructions of one kind apart.
    regexp_replace(coalesce(stated[4], if(stated[5] IS NULL, NULL, name)), '(\.\d+|\.clone)+$', '')
        AS instruction,
    stated[6] AS hlo_module, coalesce(stated[7], stated[6]) AS program, stated[8] AS source,
    list(event_id) AS event_ids
FROM work
GROUP BY ALL
ORDER BY ALL
