-- How each step's work began on its busiest stream; with no step, the work outside steps. It was
-- `held_up` if its first event waited long, and not for the step's other streams.
--
-- @keep: periods, gaps and health use it
CREATE OR REPLACE VIEW _lead_ins AS
WITH work AS NOT MATERIALIZED (
    SELECT run, rank, coalesce(step, -1) AS step, device, stream, kind, ts_ns, dur_ns, launch_id
    FROM events
    WHERE _is_device_work(kind) AND launch_id IS NOT NULL AND ts_ns IS NOT NULL
),
firsts AS (
    SELECT run, rank, step, device, stream, min(ts_ns) AS first_ns
    FROM work
    GROUP BY run, rank, step, device, stream
    QUALIFY row_number() OVER (PARTITION BY run, rank, step ORDER BY sum(dur_ns) DESC, device, stream) = 1
),
openings AS (
    SELECT
        run, rank, step, firsts.device, firsts.stream, first_ns,
        sum(if(ts_ns < first_ns, dur_ns, 0)) AS busy_ns,
        min(if(ts_ns = first_ns, launch_id, NULL)) AS event_id,
        bool_or(ts_ns = first_ns AND kind = 'memcpy') AS is_copy
    FROM work
    JOIN firsts USING (run, rank, step)
    WHERE ts_ns <= first_ns
    GROUP BY run, rank, step, firsts.device, firsts.stream, first_ns
),
waits AS (
    -- A slow launch is no wait for the device, but a copy's call can block for all of one.
    SELECT run, rank, step, device, stream, first_ns, busy_ns,
        ts_ns + if(is_copy, 0, dur_ns) AS launched_ns
    FROM openings
    JOIN (SELECT run, rank, event_id, ts_ns, dur_ns FROM events WHERE kind = 'runtime') AS calls
        USING (run, rank, event_id)
)
SELECT
    run, rank, nullif(step, -1) AS step, device, stream, launched_ns, first_ns,
    first_ns - launched_ns - busy_ns > greatest(1000000, busy_ns) AS is_held_up
FROM waits;
