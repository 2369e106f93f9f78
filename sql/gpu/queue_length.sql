-- How far the host runs ahead of each stream. An event is queued from its launch's start to its
-- own, and never if it starts first. One row per stream and instant at which the queue changes.
--
-- device        BIGINT  The device.
-- stream        BIGINT  The stream.
-- ts_ns         BIGINT  The instant.
-- queue_length  BIGINT  Events queued after all changes at that instant.
--
-- @needs: device, launches
-- @order: device, stream, ts_ns
CREATE OR REPLACE VIEW queue_length AS
WITH changes AS (
    SELECT
        run, rank, device, stream,
        unnest([launch_ts_ns, ts_ns]) AS at_ns,
        unnest([1, -1]) AS change
    FROM _launched
    WHERE launch_ts_ns <= ts_ns
)
SELECT
    run, rank, device, stream, at_ns AS ts_ns,
    (sum(sum(change)::BIGINT) OVER so_far)::BIGINT AS queue_length
FROM changes
GROUP BY run, rank, device, stream, at_ns
WINDOW so_far AS (PARTITION BY run, rank, device, stream ORDER BY at_ns ROWS UNBOUNDED PRECEDING);
