-- The most memory in use at once. One row per device, the host included.
--
-- device              BIGINT   Index of the device, or -1 for the host.
-- device_type         VARCHAR  `cpu`, `cuda` and so on.
-- ts_ns               BIGINT   When the peak was first reached.
-- allocated_bytes     BIGINT   In use then.
-- start_bytes         BIGINT   In use before the first event; NULL if the trace has no totals.
-- max_reserved_bytes  BIGINT   The most that the caching allocator held at any time.
-- step                BIGINT   Step in which the peak was reached.
-- op                  VARCHAR  Innermost call around the event that reached it.
-- is_relative         BOOLEAN  Whether the trace has no totals, so that `allocated_bytes` counts
--                              from 0 at its start.
-- event_id            BIGINT   The memory event that reached it.
--
-- @needs: memory
-- @order: allocated_bytes DESC, device
CREATE OR REPLACE VIEW memory_peak AS
SELECT
    p.run, p.rank, p.device, p.device_type, peak.ts_ns, peak.allocated_bytes, start_bytes,
    max_reserved_bytes, peak.step, host.name AS op, peak.is_relative, peak.event_id
FROM _memory_peaks AS p
LEFT JOIN (FROM events WHERE tree_index IS NOT NULL) AS host
    ON host.run = p.run AND host.rank = p.rank AND host.event_id = peak.parent_id;
