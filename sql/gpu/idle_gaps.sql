-- The gaps that `idle_breakdown` sums. One row per device event.
--
-- event_id      BIGINT   The event that ends the gap.
-- device        BIGINT   The device.
-- stream        BIGINT   The stream.
-- gap_ns        BIGINT   Time that the stream stood idle before it; NULL for the stream's first.
-- is_host_wait  BOOLEAN  Whether its launch began after the gap did: the host was behind.
--
-- @needs: device, launches
-- @order: gap_ns DESC, event_id
CREATE OR REPLACE VIEW idle_gaps AS
SELECT
    run, rank, event_id, device, stream,
    -- Events on one stream can overlap, so a gap begins at the latest end so far.
    ts_ns - least(ts_ns, max(ts_ns + dur_ns) OVER earlier)
        + if(row_number() OVER earlier = 1, NULL, 0) AS gap_ns,
    coalesce(launch_ts_ns > max(ts_ns + dur_ns) OVER earlier, false) AS is_host_wait
FROM _launched
WINDOW earlier AS (
    PARTITION BY run, rank, device, stream ORDER BY ts_ns, dur_ns, event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
