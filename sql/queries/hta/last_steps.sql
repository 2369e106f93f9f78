-- The last step of each rank that has two or more, and the stray work that came before it.
WITH last_steps AS (
    SELECT rank, arg_max(step, ts_ns) AS last_step, max(ts_ns) AS cut_ns
    FROM _step_marks WHERE source = 'profiler' GROUP BY rank HAVING count(*) > 1
),
-- Work that was launched in no step is kept if its launch is.
strays AS (
    SELECT rank, list(work.event_id) AS ids
    FROM (FROM events WHERE (_is_device_work(kind) OR kind = 'sync') AND step IS NULL AND launch_id > -1) AS work
    JOIN last_steps USING (rank)
    JOIN (
        SELECT rank, event_id AS launch_id, ts_ns AS launch_ns FROM events
        WHERE kind = 'runtime' AND step IS NULL
    ) USING (rank, launch_id)
    WHERE launch_ns < cut_ns
    GROUP BY rank
)
FROM last_steps LEFT JOIN strays USING (rank)
