-- The time of a path's `segments` that is spent in copies and memsets.
SELECT coalesce(sum(dur_ns), 0)::BIGINT FROM segments
WHERE bound_by = 'gpu_compute_bound'
    AND (rank, event_id) IN (SELECT (rank, event_id) FROM _device_events WHERE class = 'memory')
