-- The work that devices did. One row per kernel, copy or memset whose time is known.
--
-- event_id   BIGINT   The event.
-- device     BIGINT   Device that ran it.
-- stream     BIGINT   Stream on that device.
-- kind       VARCHAR  `kernel`, `memcpy` or `memset`.
-- class      VARCHAR  `compute`, `communication` or `memory`, by `kernel_class`.
-- name       VARCHAR  Name as recorded.
-- ts_ns      BIGINT   Start.
-- dur_ns     BIGINT   Duration.
-- launch_id  BIGINT   Runtime call that launched it; NULL if the trace lacks that.
-- step       BIGINT   Step in which it was launched.
-- bytes      BIGINT   Size of a copy or memset, if recorded.
--
-- @needs: device
-- @order: ts_ns, event_id
CREATE OR REPLACE VIEW gpu_events AS
SELECT
    run, rank, event_id, device, stream, kind, kernel_class(kind, name) AS class, name,
    ts_ns, dur_ns, launch_id, step, bytes
FROM events
WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL;
