-- When each step is done on the host and the device, and when all before it were.
CREATE OR REPLACE VIEW _step_finishes AS
WITH work AS (
    SELECT
        work.run, work.rank, mark.event_id, device, stream, work.ts_ns, work.ts_ns + work.dur_ns AS end_ns,
        max(work.ts_ns) OVER (PARTITION BY work.run, work.rank, mark.event_id, device, stream) AS last_ns
    FROM (SELECT run, rank, step, device, stream, ts_ns, dur_ns FROM events WHERE _is_device_work(kind)) AS work
    -- By time as well, since a step's number can come twice.
    ASOF JOIN _step_marks AS mark
        ON mark.run = work.run AND mark.rank = work.rank AND mark.step = work.step
        AND work.ts_ns >= mark.ts_ns
),
stream_ends AS (
    -- An event has a wrong duration if it ends long after its stream has gone on to others.
    SELECT
        run, rank, event_id, max(end_ns) AS any_ns,
        least(
            max(if(ts_ns = last_ns, end_ns, NULL)),
            lead(min(ts_ns)) OVER (PARTITION BY run, rank, device, stream ORDER BY min(ts_ns))
        ) AS sure_ns
    FROM work
    GROUP BY run, rank, event_id, device, stream
),
device_ends AS (
    SELECT run, rank, event_id, max(if(any_ns > sure_ns + 5000000, sure_ns, any_ns)) AS device_end_ns
    FROM stream_ends
    GROUP BY run, rank, event_id
)
SELECT
    run, rank, event_id, step, ts_ns, dur_ns, until_ns, done_ns, source, name,
    lag(step) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) AS previous_step,
    max(greatest(done_ns, device_end_ns)) OVER earlier AS previous_finish_ns,
    greatest(max(greatest(done_ns, device_end_ns)) OVER earlier, done_ns, device_end_ns)
        AS finish_ns
FROM _step_marks
LEFT JOIN device_ends USING (run, rank, event_id)
WINDOW earlier AS (
    PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
