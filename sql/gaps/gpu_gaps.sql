-- When nothing runs on any stream of a device, and why. One row per gap between the device's first
-- and last event, or several where its cause changes. They sum to `temporal_breakdown.idle_ns`.
--
-- device    BIGINT   The device.
-- step      BIGINT   Step of the device event that ends the gap.
-- ts_ns     BIGINT   Start.
-- dur_ns    BIGINT   Duration.
-- cause     VARCHAR  `queued` if the next event was launched already; `earlier_work` if the device
--     was busy with work from before the recording; `data_loading`; `host_sync` while the host
--     refills a queue that a blocking call drained; `garbage_collection`; `warm_up` for compiling,
--     tuning and setting up; `profiler`; `host_work` for all else that the host did; or `unknown`
--     if the host was not recorded, or the device's records were dropped.
-- event_id  BIGINT   Host event or frame most to blame. For `host_work`, the one with the most time
--     of its own in the gap, on the thread of the next launch; for `queued`, that launch.
--
-- @needs: device, launches
-- @order: dur_ns DESC, ts_ns, device
CREATE OR REPLACE VIEW gpu_gaps AS
WITH calls AS NOT MATERIALIZED (
    SELECT
        run, rank, event_id, hash(pid, coalesce(true_tid, tid)) AS thread, parent_id, depth, ts_ns,
        ts_ns + dur_ns AS end_ns
    FROM events
    WHERE tree_index IS NOT NULL AND dur_ns > 0
),
launches AS NOT MATERIALIZED (SELECT run, rank, event_id AS launch_id, thread FROM calls),
launchers AS (
    SELECT DISTINCT run, rank, device, thread FROM _device_events JOIN launches USING (run, rank, launch_id)
),
-- Each edge says which call, or which gap, holds on a thread from then on. -1 is none.
edges AS (
    SELECT
        run, rank, device, thread, unnest([ts_ns, end_ns]) AS at_ns, unnest([depth, -depth - 1]) AS place,
        unnest([event_id, coalesce(parent_id, -1)]) AS call
    FROM calls JOIN launchers USING (run, rank, thread)
    UNION ALL BY NAME
    SELECT
        run, rank, device, if(cause = 'host_work', thread, NULL) AS thread, ts_ns AS at_ns, 0 AS place,
        ts_ns AS gap_start_ns, ts_ns + dur_ns AS gap_end_ns, step, cause, event_id, launch_id,
        -- Gaps on no thread have no calls among them, and `last_value` would search back through all.
        if(cause = 'host_work' AND thread IS NOT NULL, NULL, -1) AS call
    FROM _gap_causes LEFT JOIN launches USING (run, rank, launch_id)
),
slices AS (
    SELECT
        run, rank, device, at_ns, step, cause, event_id, launch_id,
        last_value(call IGNORE NULLS) OVER so_far AS call_id,
        max(gap_start_ns) OVER so_far AS ts_ns, max(gap_end_ns) OVER so_far AS end_ns,
        least(lead(at_ns) OVER so_far, end_ns) - at_ns AS ns
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank, device, thread ORDER BY at_ns, place ROWS UNBOUNDED PRECEDING)
),
own_times AS (
    SELECT
        run, rank, device, ts_ns, end_ns, call_id, sum(ns) AS own_ns,
        any_value(COLUMNS('^(step|cause|event_id|launch_id)$'))
    FROM slices
    WHERE at_ns < end_ns
    GROUP BY ALL
)
SELECT
    run, rank, device, any_value(step) AS step, ts_ns, end_ns - ts_ns AS dur_ns, any_value(cause) AS cause,
    if(any_value(cause) = 'host_work',
        coalesce(arg_max(call_id, (own_ns, call_id)) FILTER (call_id <> -1 AND own_ns > 0), any_value(launch_id)),
        any_value(event_id)) AS event_id
FROM own_times
GROUP BY run, rank, device, ts_ns, end_ns;
