-- The start of a query: the stored entries of the ranks in `clocks` as they are to be written, as `entries`.
-- Python fills in the conditions.
WITH stored AS (
    SELECT rank, event_id, kind, ph, cat, name, pid, tid, ts_ns, dur_ns, id, s, args, extra
    FROM (FROM events WHERE {in_range} AND ({events}))
    LEFT JOIN (SELECT rank, event_id, args FROM args WHERE {in_range}) USING (rank, event_id)
    UNION ALL BY NAME
    SELECT rank, event_id, ph, cat, name, pid, tid, ts_ns, flow_id AS id, bp, args, extra
    FROM flows WHERE {in_range} AND ({flows})
    UNION ALL BY NAME
    SELECT rank, event_id, 'X' AS ph, 'python_function' AS cat, name, pid, tid, ts_ns, dur_ns, args, extra
    FROM frames WHERE {in_range} AND ({frames})
),
entries AS (
    SELECT
        stored.* REPLACE (
            CASE WHEN {joins_pairs} AND ph = 'B' AND stored.dur_ns IS NOT NULL THEN 'X' ELSE ph END AS ph,
            -- Perfetto reads only numbers as flow ids, in decimal or hexadecimal. Those of merged ranks are
            -- interleaved: ids below a bound keep their order, and others are hashed into as many more.
            CASE
                WHEN turn IS NOT NULL THEN (({plain_ids} + (hash(id, turn) % {plain_ids})::BIGINT) * {places} + place)::VARCHAR
                WHEN {places} = 1 AND (kind IS NOT NULL OR regexp_full_match(id, '(0x)?[0-9a-fA-F]{{1,16}}|[0-9]{{1,19}}'))
                    THEN id
                WHEN try_cast(id AS BIGINT) BETWEEN 0 AND {plain_ids} - 1 THEN (id::BIGINT * {places} + place)::VARCHAR
                WHEN id IS NOT NULL THEN (({plain_ids} + (hash(id) % {plain_ids})::BIGINT) * {places} + place)::VARCHAR
            END AS id,
            coalesce(
                coalesce(changed.ts_ns, stored.ts_ns - offset_ns) - {base_ns},
                -- A time that could not be read is in `extra` as it was written.
                CASE WHEN ph != 'M' AND json_extract(extra, '$.ts') IS NULL THEN {lost} END
            ) AS ts_ns,
            CASE WHEN {joins_pairs} OR ph IS DISTINCT FROM 'B' THEN coalesce(changed.dur_ns, stored.dur_ns) END AS dur_ns,
            CASE WHEN changed.args IS NULL THEN stored.args
                ELSE json_merge_patch(coalesce(stored.args, '{{}}'), changed.args)::VARCHAR END AS args
        ),
        event_id AS slice_id, coalesce(changed.dur_ns, stored.dur_ns) AS extent_ns
    FROM stored
    JOIN clocks USING (rank)
    LEFT JOIN turns USING (rank, event_id)
    LEFT JOIN (FROM changes WHERE {in_range}) AS changed USING (rank, event_id)
)
