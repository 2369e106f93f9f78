-- Why streams stand idle between their events. One row per device and stream.
--
-- device          BIGINT  The device.
-- stream          BIGINT  The stream.
-- host_wait_ns    BIGINT  Gaps in which the next event's launch began: the host was behind.
-- kernel_wait_ns  BIGINT  Other gaps under 30 µs: the cost of going from one kernel to the next.
-- other_wait_ns   BIGINT  The remaining gaps, mostly waits for another stream.
--
-- @needs: device
-- @order: device, stream
CREATE OR REPLACE VIEW idle_breakdown AS
WITH gaps AS (
    SELECT
        run, rank, device, stream,
        -- Events on one stream can overlap, so a gap begins at the latest end so far.
        max(ts_ns + dur_ns) OVER earlier AS gap_start_ns,
        greatest(ts_ns - gap_start_ns, 0) AS gap_ns,
        coalesce(launch_ts_ns > gap_start_ns, false) AS is_host_wait
    FROM _launched
    WINDOW earlier AS (
        PARTITION BY run, rank, device, stream ORDER BY ts_ns, dur_ns, event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    run, rank, device, stream,
    sum(if(is_host_wait, gap_ns, 0))::BIGINT AS host_wait_ns,
    sum(if(NOT is_host_wait AND gap_ns < 30_000, gap_ns, 0))::BIGINT AS kernel_wait_ns,
    sum(if(NOT is_host_wait AND gap_ns >= 30_000, gap_ns, 0))::BIGINT AS other_wait_ns
FROM gaps
GROUP BY run, rank, device, stream;
