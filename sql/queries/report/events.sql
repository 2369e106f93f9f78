-- The events that are drawn. Times count from the window's start, on aligned clocks.
SELECT
    rank, event_id, kind, name, pid, coalesce(true_tid, tid) AS tid, depth, device, stream,
    ts_ns - zero_ns AS ts_ns, dur_ns
FROM events JOIN (VALUES $zeros) AS clocks(rank, zero_ns) USING (rank)
WHERE $here AND events.ts_ns < zero_ns + $window_ns AND events.ts_ns + dur_ns > zero_ns
    AND (depth < $depth OR kind IN ('kernel', 'memcpy', 'memset'))
ORDER BY rank, ts_ns, event_id
