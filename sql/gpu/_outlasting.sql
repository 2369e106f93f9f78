-- Of some device events, those that outlast a later launch's event on their stream, or a sync that
-- waited for them, and when they must have ended. Dependent launches overlap by design, but still
-- end in order; and the kernels of one graph can run side by side under one stream's number.
CREATE OR REPLACE MACRO _outlasting(work) AS TABLE
WITH launches AS (
    SELECT
        run, rank, device, stream, any_value(launch_id) AS launch_id, min(ts_ns) AS start_ns,
        min(ts_ns + dur_ns) AS first_end_ns, max(ts_ns + dur_ns) AS end_ns,
        arg_max(event_id, ts_ns + dur_ns) AS event_id, arg_max(ts_ns, ts_ns + dur_ns) AS ts_ns
    FROM query_table(work)
    GROUP BY run, rank, device, stream, coalesce(launch_id, -event_id - 1)
),
suspects AS (
    SELECT
        *, lead(start_ns) OVER in_turn AS next_ns,
        end_ns > lead(first_end_ns) OVER in_turn + 100_000 AND ts_ns < next_ns AS passes_next,
        -- What a sync waited for is sure only where there is no other device, or stream.
        min(device) OVER whole = max(device) OVER whole AS is_only_device,
        is_only_device AND min(stream) OVER whole = max(stream) OVER whole AS is_only_stream
    FROM launches
    WINDOW
        in_turn AS (PARTITION BY run, rank, device, stream ORDER BY start_ns, first_end_ns),
        whole AS (
            PARTITION BY run, rank ORDER BY device ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        )
    QUALIFY passes_next OR is_only_device AND end_ns - ts_ns > 1_000_000
),
launched AS (
    SELECT suspects.*, call.ts_ns AS launch_ns, if(is_only_stream, 'stream', 'device') AS sure_of
    FROM suspects
    LEFT JOIN (SELECT run, rank, event_id AS launch_id, ts_ns FROM events WHERE kind = 'runtime') AS call
        USING (run, rank, launch_id)
),
syncs AS (
    SELECT
        run, rank, ts_ns, ts_ns + dur_ns AS end_ns,
        unnest(if(blocking_call(name) = 'device', ['device', 'stream'], ['stream'])) AS sure_of
    FROM events
    WHERE kind = 'runtime' AND blocking_call(name) IN ('device', 'stream') AND NOT _is_pause(dur_ns)
)
SELECT
    kernel.run, kernel.rank, event_id, kernel.end_ns,
    least(
        if(passes_next, next_ns, NULL),
        -- A clock that is off moves the start too.
        if(is_only_device AND kernel.ts_ns < syncs.end_ns
            AND kernel.end_ns - syncs.end_ns > greatest(1_000_000, syncs.end_ns - kernel.ts_ns),
            syncs.end_ns, NULL)
    ) AS true_end_ns
FROM launched AS kernel
ASOF LEFT JOIN syncs ON syncs.run = kernel.run AND syncs.rank = kernel.rank
    AND syncs.sure_of = kernel.sure_of AND launch_ns < syncs.ts_ns
WHERE true_end_ns IS NOT NULL;
