-- Where a device's time goes. One row per device. Each instant goes to the first of compute,
-- communication and memory that is active, so the four parts sum to the span.
--
-- device                    BIGINT  The device.
-- span_ns                   BIGINT  From the start of its first event to the end of its last.
-- compute_ns                BIGINT  Time with a compute kernel running.
-- exposed_communication_ns  BIGINT  Time with communication running, and no compute.
-- exposed_memory_ns         BIGINT  Time with only copies or memsets running.
-- idle_ns                   BIGINT  Time with nothing running.
--
-- @needs: device
-- @order: device
CREATE OR REPLACE VIEW temporal_breakdown AS
SELECT
    run, rank, device, span_ns, compute_ns,
    kernel_ns - compute_ns AS exposed_communication_ns,
    busy_ns - kernel_ns AS exposed_memory_ns,
    span_ns - busy_ns AS idle_ns
FROM _device_busy;
