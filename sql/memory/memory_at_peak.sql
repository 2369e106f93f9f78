-- What is in memory at each device's peak. One row per allocating op and place in the model, and
-- one for each kind of remainder, so a device's rows add up to its `memory_peak`.
--
-- device       BIGINT   Index of the device, or -1 for the host.
-- device_type  VARCHAR  `cpu`, `cuda` and so on.
-- origin       VARCHAR  `traced` (blocks that the trace shows being allocated), `before_trace`, or
--                       `unknown` (no addresses, or the total moved with no event).
-- op           VARCHAR  Innermost call around the allocation; NULL if there is none.
-- outer_op     VARCHAR  Outermost `aten::` op around it, such as the `aten::layer_norm` behind an
--                       `aten::empty`; else the same as `op`.
-- phase        VARCHAR  That of `op` in `op_context`.
-- module       VARCHAR  That of `op` in `op_context`.
-- source_line  VARCHAR  That of `op` in `op_context`.
-- blocks       BIGINT   Number of blocks; NULL for a remainder.
-- bytes        BIGINT   Their size.
-- pct          DOUBLE   Part of the peak, from 0 to 100; NULL unless that is above 0.
--
-- @needs: memory, stacks
-- @order: device DESC, bytes DESC, op, outer_op, module, phase, source_line
CREATE OR REPLACE VIEW memory_at_peak AS
WITH addresses AS NOT MATERIALIZED (
    -- Addresses are reused, so the last event at one says whether it holds a block at the peak.
    SELECT
        run, rank, device, device_type, address IS NOT NULL AS has_address,
        any_value(peak.allocated_bytes) AS peak_bytes,
        any_value(start_bytes) AS start_bytes,
        arg_min(bytes, place) AS first_bytes,
        arg_max(bytes, place) AS last_bytes,
        arg_max_null(parent_id, place) AS owner_id
    FROM _memory_events
    JOIN _memory_peaks USING (run, rank, device_type, device)
    WHERE place <= peak.place
    GROUP BY run, rank, device, device_type, address
),
owned AS NOT MATERIALIZED (
    SELECT
        run, rank, device, device_type, peak_bytes, start_bytes,
        if(has_address AND last_bytes > 0, owner_id, NULL) AS event_id,
        count(*) FILTER (has_address AND last_bytes > 0) AS blocks,
        sum(if(has_address, greatest(last_bytes, 0), 0)) AS bytes,
        -- A free with no allocation before it gives back memory from before the trace.
        sum(if(has_address, greatest(-first_bytes, 0), 0)) AS old_freed_bytes,
        bool_and(has_address) AS has_addresses
    FROM addresses
    GROUP BY ALL
),
owners AS (
    FROM events JOIN (SELECT DISTINCT run, rank, event_id FROM owned) USING (run, rank, event_id)
),
named AS (
    SELECT
        run, rank, device, device_type, peak_bytes, start_bytes,
        op, outer_op, phase, module, source_line,
        sum(blocks)::BIGINT AS blocks, sum(bytes)::BIGINT AS bytes,
        sum(old_freed_bytes)::BIGINT AS old_freed_bytes, bool_and(has_addresses) AS has_addresses
    FROM owned
    LEFT JOIN _memory_owners USING (run, rank, event_id)
    LEFT JOIN _contexts('owners', 'backward_links') USING (run, rank, event_id)
    GROUP BY ALL
),
-- One row a device, so that the remainders need no second pass over the events.
devices AS (
    SELECT
        run, rank, device, device_type, peak_bytes,
        list({
            origin: 'traced', op: op, outer_op: outer_op, phase: phase, module: module,
            source_line: source_line, blocks: blocks, bytes: bytes
        }) AS traced,
        peak_bytes - sum(bytes) AS rest_bytes,
        if(
            bool_and(has_addresses),
            greatest(least(coalesce(start_bytes, 0) - sum(old_freed_bytes), rest_bytes), 0),
            0
        ) AS old_bytes
    FROM named
    GROUP BY run, rank, device, device_type, peak_bytes, start_bytes
),
parts AS (
    SELECT
        run, rank, device, device_type, peak_bytes,
        unnest(traced || [
            {
                origin: rest.origin, op: NULL, outer_op: NULL, phase: NULL, module: NULL,
                source_line: NULL, blocks: NULL, bytes: rest.bytes::BIGINT
            }
            FOR rest IN [
                {origin: 'before_trace', bytes: old_bytes},
                {origin: 'unknown', bytes: rest_bytes - old_bytes}
            ]
        ]) AS part
    FROM devices
)
SELECT
    run, rank, device, device_type, part.origin, part.op, part.outer_op, part.phase, part.module,
    part.source_line, part.blocks, part.bytes,
    if(peak_bytes > 0, 100 * part.bytes / peak_bytes, NULL) AS pct
FROM parts
WHERE part.bytes <> 0;
