-- The rows of `gpu_gaps`, but for the event behind `host_work`, which is costly to find.
CREATE OR REPLACE VIEW _gap_causes AS
WITH stalls AS NOT MATERIALIZED (FROM _host_stalls),
parts AS (
    SELECT
        run, rank, device, step, launch_id,
        unnest([from_ns, refilled_ns, ready_ns]) AS start_ns,
        unnest([refilled_ns, ready_ns, to_ns]) AS end_ns,
        unnest(['host_sync', 'host_work', wait]) AS usual_cause,
        unnest([sync_id, NULL, if(wait = 'unknown', NULL, launch_id)]) AS usual_id
    FROM _device_gaps
),
spread AS (
    SELECT parts.*, unnest(
        if(usual_cause ^@ 'host_', range(coalesce(first.stretch, 0), coalesce(last.stretch, 0) + 1), [0])
    ) AS stretch
    FROM parts
    ASOF LEFT JOIN stalls AS first
        ON first.run = parts.run AND first.rank = parts.rank AND start_ns >= first.from_ns
    ASOF LEFT JOIN stalls AS last
        ON last.run = parts.run AND last.rank = parts.rank AND end_ns > last.from_ns
    WHERE end_ns > start_ns
),
pieces AS (
    -- Stretch 0 is the time before the first.
    SELECT
        run, rank, device, step, launch_id, start_ns, greatest(start_ns, from_ns) AS ts_ns,
        coalesce(lead(ts_ns) OVER (PARTITION BY run, rank, device, start_ns ORDER BY stretch), end_ns)
            - ts_ns AS dur_ns,
        coalesce(stalls.cause, usual_cause) AS cause,
        if(stalls.cause IS NULL, usual_id, event_id) AS event_id
    FROM spread
    LEFT JOIN stalls USING (run, rank, stretch)
)
SELECT run, rank, device, step, ts_ns, dur_ns, cause, event_id, launch_id FROM pieces;
