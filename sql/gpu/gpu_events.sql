-- The work that devices did. One row per kernel, copy or memset whose time is known.
--
-- event_id   BIGINT   The event.
-- device     BIGINT   Device that ran it.
-- stream     BIGINT   Stream on that device.
-- kind       VARCHAR  `kernel`, `memcpy` or `memset`.
-- class      VARCHAR  `compute`, `communication` or `memory`, by `kernel_class`. A copy that does
--                     a collective's work is `communication`.
-- name       VARCHAR  Name as recorded.
-- ts_ns      BIGINT   Start.
-- dur_ns     BIGINT   Duration.
-- launch_id  BIGINT   Runtime call that launched it; NULL if the trace lacks that.
-- step       BIGINT   Step in which it was launched.
-- bytes      BIGINT   Size of a copy or memset, if recorded.
-- category   VARCHAR  Kind of work, by `kernel_category`; else `communication`, `copy` or `other`.
--
-- @needs: device
-- @order: ts_ns, event_id
CREATE OR REPLACE VIEW gpu_events AS
FROM _categorized
-- The joins behind `category` would otherwise shuffle the rows out of the trace's order.
ORDER BY run, rank, event_id;
