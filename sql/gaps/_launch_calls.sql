-- The calls that launched device work, or should have. One `is_lost` if it is the third or later of
-- launches in a row with no device event: a launch or two can be empty, or lose its link, but not
-- a graph's. While a graph is captured, launches run nothing. The device's records stop at `since_ns`,
-- and go on at `until_ns`.
--
-- @large: a row per launch
-- @keep: gaps and health both read it, and it sorts every launch
CREATE OR REPLACE VIEW _launch_calls AS
WITH kinds AS (
    SELECT
        run, rank, name, _launches_kernels(name) AS launches, contains(name, 'Graph') AS is_graph,
        contains(name, 'StreamBeginCapture')::INTEGER - contains(name, 'StreamEndCapture')::INTEGER AS captures
    FROM symbols
),
calls AS (
    SELECT
        run, rank, event_id, ts_ns, ts_ns + dur_ns AS end_ns, has_work, captures, is_graph, began_ns, done_ns,
        sum(captures) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) > 0 AS is_captured
    FROM (FROM events WHERE kind = 'runtime' AND tree_index IS NOT NULL)
    LEFT JOIN (
        SELECT
            run, rank, launch_id AS event_id, true AS has_work, min(ts_ns) AS began_ns,
            max(ts_ns + dur_ns) AS done_ns
        FROM events
        WHERE _is_device_work(kind)
        GROUP BY ALL
    ) USING (run, rank, event_id)
    LEFT JOIN kinds USING (run, rank, name)
    WHERE has_work OR launches AND descendants = 0 OR captures <> 0
),
counted AS (
    SELECT
        *, has_work IS NULL AND NOT is_captured AND captures = 0 AS is_empty,
        sum(is_empty::INTEGER) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW
        ) = 3 OR is_empty AND is_graph AS is_lost,
        coalesce(sum(is_empty::INTEGER) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING
        ) = 3, false) AS follows_lost,
        max(done_ns) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS UNBOUNDED PRECEDING) AS since_ns,
        -- A kernel that is stamped before its launch must not close an earlier hole.
        min(if(began_ns < ts_ns, ts_ns, began_ns)) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING
        ) AS until_ns
    FROM calls
)
SELECT run, rank, event_id, ts_ns, end_ns, since_ns, until_ns, is_empty, is_lost, follows_lost FROM counted;
