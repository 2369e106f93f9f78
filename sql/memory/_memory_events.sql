-- Allocations and frees, numbered in time order on each device, with the total after each.
CREATE OR REPLACE VIEW _memory_events AS
WITH placed AS (
    SELECT
        run, rank, event_id, ts_ns, step, parent_id, address, bytes, allocated_bytes,
        reserved_bytes,
        CASE coalesce(device_type, 0)
            WHEN 0 THEN 'cpu' WHEN 1 THEN 'cuda' WHEN 6 THEN 'hip' WHEN 12 THEN 'xpu'
            WHEN 13 THEN 'mps' WHEN 19 THEN 'mtia' ELSE 'type ' || device_type
        END AS device_type,
        if(coalesce(device_type, 0) = 0, -1, coalesce(device, 0)) AS device
    FROM events
    WHERE kind = 'memory' AND ts_ns IS NOT NULL AND bytes IS NOT NULL
),
summed AS (
    SELECT
        *,
        row_number() OVER so_far AS place,
        (sum(bytes) OVER so_far)::BIGINT AS net_bytes
    FROM placed
    WINDOW so_far AS (
        PARTITION BY run, rank, device_type, device ORDER BY ts_ns, event_id
        ROWS UNBOUNDED PRECEDING
    )
),
anchored AS (
    -- An event with no total of its own counts on from the last one that had one.
    SELECT *, arg_max(allocated_bytes - net_bytes, place) OVER so_far AS offset_bytes
    FROM summed
    WINDOW so_far AS (
        PARTITION BY run, rank, device_type, device ORDER BY ts_ns, event_id
        ROWS UNBOUNDED PRECEDING
    )
)
SELECT
    * EXCLUDE (net_bytes, offset_bytes)
    REPLACE (net_bytes + coalesce(offset_bytes, 0) AS allocated_bytes),
    offset_bytes IS NULL AS is_relative
FROM anchored;
