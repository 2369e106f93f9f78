-- How full each stream's queue gets. Near 0, the host is the limit; near 1,024, launches block.
-- One row per device and stream with launched work.
--
-- device       BIGINT  The device.
-- stream       BIGINT  The stream.
-- max_length   BIGINT  Most events queued at once.
-- mean_length  DOUBLE  Mean weighted by time, from the stream's first launch to its last start.
--
-- @needs: device, launches
-- @order: device, stream
CREATE OR REPLACE VIEW queue_summary AS
WITH levels AS (
    SELECT
        run, rank, device, stream, queue_length,
        lead(ts_ns) OVER (PARTITION BY run, rank, device, stream ORDER BY ts_ns) - ts_ns AS held_ns
    FROM queue_length
)
SELECT
    run, rank, device, stream,
    max(queue_length) AS max_length,
    coalesce(sum(queue_length * held_ns) / sum(held_ns), 0) AS mean_length
FROM levels
GROUP BY run, rank, device, stream;
