-- Gaps lie between device events, which misses how a trace's first step begins and its last one ends.
-- These are rows like those of `_idle_causes` for that time.
CREATE OR REPLACE VIEW _outer_idle AS
WITH kinds AS (
    SELECT
        run, rank, kind, name, device, min(ts_ns) AS first_ns, max(ts_ns + dur_ns) AS last_ns,
        arg_max({event_id: event_id, dur_ns: dur_ns}, ts_ns + dur_ns) AS latest
    FROM events
    -- A launch, or a wait, shows that the device has work, recorded or not.
    WHERE _is_device_work(kind) OR kind = 'runtime' AND (NOT _is_pause(dur_ns) OR contains(name, 'Launch'))
    GROUP BY ALL
),
ends AS (
    SELECT
        run, rank, min(first_ns) AS first_ns, max(last_ns) AS last_ns,
        min(kinds.first_ns) FILTER (kind <> 'runtime') AS began_ns,
        max(kinds.last_ns) FILTER (kind <> 'runtime') AS ended_ns,
        list(DISTINCT device) FILTER (kind <> 'runtime') AS devices,
        arg_max_null(if(kind = 'runtime' AND _is_sync(name), latest, NULL), last_ns) AS sync
    FROM kinds
    WHERE kind <> 'runtime' OR blocking_call(name) IS NOT NULL
    GROUP BY run, rank
),
outside AS (
    SELECT
        period.run, period.rank, step, devices, sync, cause,
        greatest(span.from_ns, period.from_ns) AS at_ns, least(span.to_ns, finish_ns) AS end_ns,
        greatest(least(end_ns, first_ns) - at_ns, 0) AS before_ns,
        greatest(end_ns - greatest(at_ns, last_ns), 0) AS after_ns,
        greatest(least(end_ns, began_ns) - greatest(at_ns, first_ns), 0)
            + greatest(least(end_ns, last_ns) - greatest(at_ns, ended_ns), 0) AS unknown_ns
    FROM _step_periods AS period
    JOIN ends ON ends.run = period.run AND ends.rank = period.rank AND (period.from_ns < began_ns OR finish_ns > ended_ns)
    JOIN _stall_spans AS span ON span.run = period.run AND span.rank = period.rank
),
parts AS (
    SELECT
        run, rank, step, devices, unnest([sync.event_id, NULL, NULL]) AS sync_id,
        if(outside.cause IS NULL, least(sum(after_ns), coalesce(sync.dur_ns, 0)), 0) AS drained_ns,
        unnest([drained_ns, sum(before_ns + after_ns) - drained_ns, sum(unknown_ns)])::BIGINT AS dur_ns,
        unnest(['host_sync', coalesce(outside.cause, 'host_work'), 'unknown']) AS cause
    FROM outside
    GROUP BY run, rank, step, devices, sync, outside.cause
)
SELECT * EXCLUDE (devices, drained_ns), unnest(devices) AS device FROM parts WHERE dur_ns > 0;
