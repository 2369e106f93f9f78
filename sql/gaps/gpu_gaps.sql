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
-- @needs: device
-- @order: dur_ns DESC, ts_ns, device
CREATE OR REPLACE VIEW gpu_gaps AS
WITH gaps AS NOT MATERIALIZED (FROM _gap_causes),
calls AS NOT MATERIALIZED (
    SELECT run, rank, pid, tid, event_id, parent_id, depth, ts_ns, ts_ns + dur_ns AS end_ns FROM events
    WHERE tree_index IS NOT NULL AND dur_ns > 0
),
working AS NOT MATERIALIZED (
    SELECT run, rank, device, pid, tid, gaps.ts_ns, gaps.ts_ns + dur_ns AS end_ns
    FROM gaps JOIN (SELECT run, rank, pid, tid, event_id AS launch_id FROM calls) USING (run, rank, launch_id)
    WHERE cause = 'host_work'
),
-- Each edge says which call, or which gap, holds from then on. -1 is none.
edges AS (
    SELECT
        run, rank, device, pid, tid, unnest([ts_ns, end_ns]) AS at_ns, unnest([depth, -depth - 1]) AS place,
        unnest([event_id, coalesce(parent_id, -1)]) AS call, NULL::BIGINT AS gap
    FROM calls JOIN (SELECT DISTINCT run, rank, device, pid, tid FROM working) USING (run, rank, pid, tid)
    UNION ALL
    SELECT run, rank, device, pid, tid, unnest([ts_ns, end_ns]), unnest([0, -1]), NULL, unnest([ts_ns, -1])
    FROM working
),
slices AS (
    SELECT
        run, rank, device, lead(at_ns) OVER so_far - at_ns AS ns,
        last_value(call IGNORE NULLS) OVER so_far AS call_id, last_value(gap IGNORE NULLS) OVER so_far AS ts_ns
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank, device, pid, tid ORDER BY at_ns, place ROWS UNBOUNDED PRECEDING)
),
busiest AS (
    SELECT run, rank, device, ts_ns, arg_max(call_id, (own_ns, call_id)) AS busiest_id
    FROM (
        SELECT run, rank, device, ts_ns, call_id, sum(ns) AS own_ns FROM slices
        WHERE ns > 0 AND call_id <> -1 AND ts_ns <> -1
        GROUP BY ALL
    )
    GROUP BY ALL
)
SELECT
    run, rank, device, step, ts_ns, dur_ns, cause,
    if(cause = 'host_work', coalesce(busiest_id, launch_id), event_id) AS event_id
FROM gaps
LEFT JOIN busiest USING (run, rank, device, ts_ns);
