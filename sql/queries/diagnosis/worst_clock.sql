-- The clock that is furthest off, if that would mislead someone who lays the traces side by side.
SELECT rank, offset_ns FROM clock_offsets WHERE abs(offset_ns) >= greatest(1_000_000, 5 * spread_ns)
ORDER BY abs(offset_ns) DESC, rank
LIMIT 1
