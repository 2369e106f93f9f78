-- Gaps lie between device events, which misses how a trace's first step begins and its last one ends.
-- These are rows like those of `_idle_causes` for the host's ordinary work there.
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
        list(DISTINCT device) FILTER (kind <> 'runtime') AS devices,
        arg_max_null(if(kind = 'runtime' AND _is_sync(name), latest, NULL), last_ns) AS sync
    FROM kinds
    WHERE kind <> 'runtime' OR blocking_call(name) IS NOT NULL
    GROUP BY run, rank
),
outside AS (
    SELECT
        period.run, period.rank, step, devices, sync,
        sum(greatest(least(span.to_ns, first_ns, finish_ns) - greatest(span.from_ns, period.from_ns), 0)) AS before_ns,
        sum(greatest(least(span.to_ns, finish_ns) - greatest(span.from_ns, last_ns, period.from_ns), 0)) AS after_ns,
        least(after_ns, coalesce(sync.dur_ns, 0)) AS drained_ns
    FROM _step_periods AS period
    JOIN ends ON ends.run = period.run AND ends.rank = period.rank AND (period.from_ns < first_ns OR finish_ns > last_ns)
    JOIN (FROM _stall_spans WHERE cause IS NULL) AS span ON span.run = period.run AND span.rank = period.rank
    GROUP BY period.run, period.rank, step, devices, sync
),
parts AS (
    SELECT
        run, rank, step, devices, unnest(['host_sync', 'host_work']) AS cause, unnest([sync.event_id, NULL]) AS sync_id,
        unnest([drained_ns, before_ns + after_ns - drained_ns])::BIGINT AS dur_ns
    FROM outside
)
SELECT * EXCLUDE (devices), unnest(devices) AS device FROM parts WHERE dur_ns > 0;
