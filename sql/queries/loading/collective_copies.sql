-- The copies that do a collective's work, each with the innermost of `collective_names` around it.
WITH tree AS MATERIALIZED (
    SELECT event_id, parent_id, name FROM events WHERE tree_index IS NOT NULL
),
work AS (
    -- A collective copies by itself, or through `aten::copy_`. A clone or a cast is not its work.
    SELECT
        work.event_id, work.kind, work.name, class, launch.name AS launch_name,
        near.name = 'aten::copy_' AS is_through_aten,
        if(is_through_aten, near.parent_id, near.event_id) AS op_id
    FROM _device_events AS work
    JOIN tree AS launch ON launch.event_id = work.launch_id
    JOIN tree AS near ON near.event_id = launch.parent_id
    WHERE work.kind = 'memcpy' OR class = 'communication'
),
judged AS (
    SELECT
        work.*, op.name AS op_name, is_backend,
        kind = 'memcpy' AND regexp_matches(concat(work.name, launch_name), '(?i)p(to|2)p|peer') AS is_to_peer,
        bool_or(is_to_peer OR kind = 'kernel' AND NOT _is_signal(work.name)) OVER (PARTITION BY op_id)
            AS has_other_means,
        coalesce(try_cast(own.args->>'Group size' AS BIGINT), try_cast(above.args->>'Group size' AS BIGINT))
            AS group_size
    FROM work
    JOIN tree AS op ON op.event_id = op_id
    JOIN collective_names ON collective_names.name = op.name
    LEFT JOIN args AS own ON own.event_id = op_id
    LEFT JOIN args AS above ON above.event_id = op.parent_id
)
SELECT event_id, op_id AS collective_op_id
FROM judged
WHERE is_to_peer
    -- Not every profiler tells a peer's memory from the device's own. Such copies count if nothing
    -- else in the call could have moved the data. Outside symmetric memory, `aten::copy_` only packs.
    OR kind = 'memcpy' AND regexp_matches(name, '(?i)d(to|2)d|device ?(to|->) ?device')
    AND is_backend AND NOT has_other_means AND group_size IS DISTINCT FROM 1
    AND (NOT is_through_aten OR op_name ^@ 'symm_mem::')
