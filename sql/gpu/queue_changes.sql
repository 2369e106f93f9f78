-- Each event's way through its stream's queue. Two rows per launched event. Unlike
-- `queue_length`, it shows the changes of one instant singly, launches first.
--
-- event_id      BIGINT   The device event.
-- launch_id     BIGINT   The runtime call.
-- device        BIGINT   The device.
-- stream        BIGINT   The stream.
-- ts_ns         BIGINT   Start of the launch or of the event. No launch counts as after its event.
-- change        INTEGER  1 at the launch, and -1 at the event's start.
-- queue_length  BIGINT   Events queued after this change.
--
-- @needs: device, launches
-- @order: device, stream, ts_ns, change DESC, event_id
CREATE OR REPLACE VIEW queue_changes AS
WITH changes AS (
    SELECT
        run, rank, event_id, launch_id, device, stream,
        unnest([least(launch_ts_ns, ts_ns), ts_ns]) AS at_ns,
        unnest([1, -1]) AS change
    FROM _launched
    WHERE launch_ts_ns IS NOT NULL
)
SELECT
    run, rank, event_id, launch_id, device, stream, at_ns AS ts_ns, change,
    (sum(change) OVER so_far)::BIGINT AS queue_length
FROM changes
WINDOW so_far AS (
    PARTITION BY run, rank, device, stream ORDER BY at_ns, change DESC, event_id
    ROWS UNBOUNDED PRECEDING
);
