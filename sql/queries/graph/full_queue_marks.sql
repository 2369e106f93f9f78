-- The middle of each record that says that a call met a full queue.
SELECT ts_ns + dur_ns // 2 AS at_ns FROM events
WHERE kind = 'other' AND name = 'Command Buffer Full' AND ts_ns BETWEEN $from_ns AND $to_ns
ORDER BY at_ns
