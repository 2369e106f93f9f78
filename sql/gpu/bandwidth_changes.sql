-- The bandwidth in use over time. Two rows per copy or memset whose rate or size is recorded.
--
-- event_id  BIGINT   The copy or memset.
-- device    BIGINT   The device.
-- name      VARCHAR  `Memset`, or `Memcpy` and the direction, as in `Memcpy HtoD`.
-- ts_ns     BIGINT   Its start or end. One of no duration counts as 1 µs long.
-- change    INTEGER  1 at the start, and -1 at the end. At one instant, ends come first.
-- gb_per_s  DOUBLE   Summed rate of those of that name that run after this change.
--
-- @needs: device
-- @order: device, name, ts_ns, change, event_id
CREATE OR REPLACE VIEW bandwidth_changes AS
WITH transfers AS (
    SELECT
        run, rank, event_id, device, ts_ns,
        if(dur_ns = 0, 1000, dur_ns) AS held_ns,
        if(kind = 'memset', 'Memset',
            'Memcpy ' || coalesce(_copy_direction(name), _stated_direction(args), 'unknown')) AS name,
        -- Decimals, so that the running sum comes back to exactly 0.
        coalesce(
            try_cast(args ->> '$."memory bandwidth (GB/s)"' AS DECIMAL(30, 12)),
            (bytes / held_ns)::DECIMAL(30, 12)
        ) AS rate
    FROM (FROM _device_events WHERE kind <> 'kernel')
    JOIN args USING (run, rank, event_id)
),
changes AS (
    SELECT *, unnest([ts_ns, ts_ns + held_ns]) AS at_ns, unnest([1, -1]) AS change
    FROM transfers
    WHERE rate IS NOT NULL
)
SELECT
    run, rank, event_id, device, name, at_ns AS ts_ns, change,
    (sum(change * rate) OVER so_far)::DOUBLE AS gb_per_s
FROM changes
WINDOW so_far AS (
    PARTITION BY run, rank, device, name ORDER BY at_ns, change, event_id ROWS UNBOUNDED PRECEDING
);
