-- The end of a query: its `entries` as JSON. A flow's end follows the slice that it starts with to its lane,
-- and an `E` the slice that it ends. Perfetto gives any text a thread of its own, but confuses numbers of
-- more than 32 bits, and those under 1 between processes.
, followed AS (
    SELECT rank, track_hash, unnest([ts_ns, end_ns]) AS at_ns, unnest([false, true]) AS is_end, min(lane) AS lane
    FROM moved WHERE weight > 0
    GROUP BY rank, track_hash, ts_ns, end_ns
),
laned AS (
    SELECT entries.*, coalesce(moved.lane, led.lane) AS lane
    FROM entries
    LEFT JOIN moved ON moved.rank = entries.rank AND moved.event_id = slice_id
    LEFT JOIN (SELECT * EXCLUDE (lane), min(lane) AS lane FROM followed GROUP BY ALL) AS led
        ON led.rank = entries.rank AND led.track_hash = hash(pid, tid) AND is_end = (ph = 'E')
        AND at_ns = if(ph IN ('s', 't', 'f', 'E') AND slice_id = entries.event_id, entries.ts_ns, NULL)
)
SELECT concat(e',\n', _json_entry(
    ph, cat, name, coalesce(new_pid, pid),
    CASE WHEN lane IS NOT NULL OR try_cast(tid AS HUGEINT) NOT BETWEEN if(new_pid IS NULL, -2147483648, 1) AND 4294967295
        THEN format('{lane}', coalesce(tid, '0'), coalesce(lane, 0)) ELSE tid END,
    ts_ns, dur_ns, id, s, bp, args, extra)) AS text
FROM laned
JOIN (SELECT rank, place FROM clocks) USING (rank)
LEFT JOIN new_pids USING (rank, pid)
ORDER BY place, event_id
