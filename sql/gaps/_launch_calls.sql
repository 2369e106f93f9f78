-- The calls that launched device work, or should have. One `is_lost` if it is the third or later of
-- launches in a row with no device event: a launch or two can be empty, or lose its link. While a
-- graph is captured, launches run nothing.
CREATE OR REPLACE VIEW _launch_calls AS
WITH kinds AS (
    SELECT
        run, rank, name, blocking_call(name) = 'launch' AS launches,
        contains(name, 'StreamBeginCapture')::INTEGER - contains(name, 'StreamEndCapture')::INTEGER AS captures
    FROM symbols
),
calls AS (
    SELECT
        run, rank, event_id, ts_ns, ts_ns + dur_ns AS end_ns, has_work, captures,
        sum(captures) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) > 0 AS is_captured
    FROM (FROM events WHERE kind = 'runtime' AND tree_index IS NOT NULL)
    LEFT JOIN (
        SELECT DISTINCT run, rank, launch_id AS event_id, true AS has_work FROM events
        WHERE _is_device_work(kind)
    ) USING (run, rank, event_id)
    LEFT JOIN kinds USING (run, rank, name)
    WHERE has_work OR launches AND descendants = 0 OR captures <> 0
),
counted AS (
    SELECT
        *, has_work IS NULL AND NOT is_captured AND captures = 0 AS is_empty,
        sum(is_empty::INTEGER) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW
        ) = 3 AS is_lost,
        coalesce(sum(is_empty::INTEGER) OVER (
            PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING
        ) = 3, false) AS follows_lost,
        lead(ts_ns) OVER (PARTITION BY run, rank ORDER BY ts_ns, event_id) AS next_ns
    FROM calls
)
SELECT run, rank, event_id, ts_ns, end_ns, next_ns, is_empty, is_lost, follows_lost FROM counted;
