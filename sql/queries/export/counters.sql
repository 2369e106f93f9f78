-- Counter tracks of queues and copies: all, or if $is_cut, of what is `kept`.
WITH devices AS (
    SELECT rank, device, min(pid) AS pid FROM events WHERE _is_device_work(kind) GROUP BY rank, device
),
changes AS (
    SELECT
        rank, device, coalesce(_copy_direction(name), 'unknown') AS direction,
        unnest([ts_ns, ts_ns + dur_ns]) AS at_ns,
        -- Whole MB/s, so that their running sum comes back to exactly 0.
        unnest([1, -1]) * (bytes * 1e3 / dur_ns)::BIGINT AS change
    FROM _device_events
    WHERE kind = 'memcpy' AND bytes IS NOT NULL AND dur_ns > 0
        AND (NOT $is_cut OR (rank, event_id) IN (SELECT rank, event_id FROM kept))
),
-- A queue also holds the work of other steps, so it is cut by time, and not counted afresh.
shown AS (
    SELECT rank, from_ns, greatest(to_ns, max(ts_ns + dur_ns)) AS to_ns
    FROM chosen LEFT JOIN _device_events USING (rank, step) GROUP BY rank, from_ns, chosen.to_ns
    UNION ALL
    SELECT rank, start_ns, end_ns FROM ranks WHERE NOT $is_cut
),
samples AS (
    SELECT
        rank, device, ts_ns, concat('Queue of stream ', stream) AS name,
        json_object('length', queue_length) AS args
    FROM queue_length AS queue SEMI JOIN shown ON shown.rank = queue.rank AND ts_ns BETWEEN from_ns AND to_ns
    UNION ALL
    SELECT rank, device, at_ns, 'Copies ' || direction, json_object(
        'GB/s', sum(sum(change)) OVER (PARTITION BY rank, device, direction ORDER BY at_ns) / 1e3)
    FROM changes GROUP BY rank, device, direction, at_ns
)
SELECT samples.rank, 'C' AS ph, name, pid, ts_ns - offset_ns AS ts_ns, args::VARCHAR AS args
FROM samples
JOIN devices ON samples.rank = devices.rank AND samples.device IS NOT DISTINCT FROM devices.device
JOIN clocks ON clocks.rank = samples.rank
ORDER BY samples.rank, samples.ts_ns, pid, name
