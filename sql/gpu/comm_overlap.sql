-- How much communication is hidden behind compute. One row per device that communicates.
--
-- device            BIGINT  The device.
-- communication_ns  BIGINT  Time with a communication kernel running.
-- overlapped_ns     BIGINT  The part of it with a compute kernel running too.
-- overlap_pct       DOUBLE  That part, from 0 to 100.
--
-- @needs: device
-- @order: device
CREATE OR REPLACE VIEW comm_overlap AS
SELECT
    run, rank, device, communication_ns,
    compute_ns + communication_ns - kernel_ns AS overlapped_ns,
    100 * overlapped_ns / communication_ns AS overlap_pct
FROM _device_busy
WHERE communication_ns > 0;
