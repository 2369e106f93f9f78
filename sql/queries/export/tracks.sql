-- The end of a query: its `entries` that are slices, in the order that lanes.py needs. Python's frames and
-- what the device only waits for or marks give way to work.
SELECT
    rank, event_id, dense_rank() OVER (ORDER BY rank, pid, tid) AS track, ts_ns, ts_ns + extent_ns AS end_ns,
    CASE WHEN kind IS NULL THEN 0 WHEN kind IN ('sync', 'gpu_annotation') THEN 1 ELSE 2 END::TINYINT AS weight,
    hash(pid, tid) AS track_hash
FROM entries
WHERE ph IN ('X', 'B') AND ts_ns IS NOT NULL AND extent_ns > 0
ORDER BY track, ts_ns, extent_ns DESC, event_id
