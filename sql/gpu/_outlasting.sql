-- Of some device events, those that outlast a later launch's event on their stream, and when they
-- must have ended. Dependent launches overlap by design, but still end in order; and the kernels of
-- one graph can run side by side under one stream's number.
CREATE OR REPLACE MACRO _outlasting(work) AS TABLE
WITH launches AS (
    SELECT
        run, rank, device, stream, min(ts_ns) AS start_ns, min(ts_ns + dur_ns) AS first_end_ns,
        max(ts_ns + dur_ns) AS end_ns, arg_max(event_id, ts_ns + dur_ns) AS event_id,
        arg_max(ts_ns, ts_ns + dur_ns) AS ts_ns
    FROM query_table(work)
    GROUP BY run, rank, device, stream, coalesce(launch_id, -event_id - 1)
)
SELECT run, rank, event_id, end_ns, greatest(ts_ns, lead(start_ns) OVER in_turn) AS true_end_ns
FROM launches
WINDOW in_turn AS (PARTITION BY run, rank, device, stream ORDER BY start_ns, first_end_ns)
QUALIFY end_ns > lead(first_end_ns) OVER in_turn + 100_000 AND ts_ns < lead(start_ns) OVER in_turn;
