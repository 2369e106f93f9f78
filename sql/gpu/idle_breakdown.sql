-- Why streams stand idle between their events. One row per device and stream.
--
-- device          BIGINT  The device.
-- stream          BIGINT  The stream.
-- host_wait_ns    BIGINT  Gaps in which the next event's launch began: the host was behind.
-- kernel_wait_ns  BIGINT  Other gaps under 30 µs: the cost of going from one kernel to the next.
-- other_wait_ns   BIGINT  The remaining gaps, mostly waits for another stream.
--
-- @needs: device, launches
-- @order: device, stream
CREATE OR REPLACE VIEW idle_breakdown AS
SELECT
    run, rank, device, stream,
    sum(if(is_host_wait, gap_ns, 0))::BIGINT AS host_wait_ns,
    sum(if(NOT is_host_wait AND _is_pause(gap_ns), gap_ns, 0))::BIGINT AS kernel_wait_ns,
    sum(if(NOT is_host_wait AND NOT _is_pause(gap_ns), gap_ns, 0))::BIGINT AS other_wait_ns
FROM (SELECT * REPLACE (coalesce(gap_ns, 0) AS gap_ns) FROM idle_gaps)
GROUP BY run, rank, device, stream;
