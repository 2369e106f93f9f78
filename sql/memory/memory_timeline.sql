-- Memory in use over time. One row per allocation or free.
--
-- device           BIGINT   Index of the device, or -1 for the host.
-- device_type      VARCHAR  `cpu`, `cuda` and so on.
-- ts_ns            BIGINT   When it happened.
-- allocated_bytes  BIGINT   In use on the device afterwards.
-- reserved_bytes   BIGINT   Held by the caching allocator afterwards; 0 on the host.
-- bytes            BIGINT   Size of the block; negative for a free.
-- step             BIGINT   Step in which it happened.
-- is_relative      BOOLEAN  Whether the trace has no totals, so that `allocated_bytes` counts from
--                           0 at its start.
-- event_id         BIGINT   The memory event.
--
-- @needs: memory
-- @order: device, device_type, ts_ns, event_id
CREATE OR REPLACE VIEW memory_timeline AS
SELECT
    run, rank, device, device_type, ts_ns, allocated_bytes, reserved_bytes, bytes, step,
    is_relative, event_id
FROM _memory_events;
