-- How fast copies and memsets run. One row per device and direction.
--
-- device     BIGINT   The device.
-- direction  VARCHAR  `HtoD`, `DtoH`, `DtoD`, `PtoP` and so on; `memset`; or `unknown`.
-- calls      BIGINT   Number of them.
-- bytes      BIGINT   Bytes moved; NULL if none of them records its size.
-- total_ns   BIGINT   Summed duration.
-- gb_per_s   DOUBLE   Bytes over duration of those that record their size, in GB (10⁹) per second.
--
-- @needs: device
-- @order: device, total_ns DESC
CREATE OR REPLACE VIEW memory_bandwidth AS
WITH stated AS (
    SELECT run, rank, event_id, _stated_direction(args) AS direction
    FROM (SELECT run, rank, event_id FROM events WHERE name = 'dma_request')
    JOIN args USING (run, rank, event_id)
),
transfers AS (
    SELECT
        run, rank, device, bytes, dur_ns,
        if(kind = 'memset', 'memset', coalesce(_copy_direction(name), stated.direction, 'unknown')) AS direction
    FROM _device_events
    LEFT JOIN stated USING (run, rank, event_id)
    WHERE kind <> 'kernel'
)
SELECT
    run, rank, device, direction,
    count(*) AS calls,
    sum(bytes)::BIGINT AS bytes,
    sum(dur_ns)::BIGINT AS total_ns,
    sum(bytes) / nullif(sum(dur_ns) FILTER (bytes IS NOT NULL), 0) AS gb_per_s
FROM transfers
GROUP BY run, rank, device, direction;
