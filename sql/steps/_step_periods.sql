-- Each step with its batch and its period, which runs from `from_ns` to `finish_ns`.
--
-- @keep: the typical step and all that uses it build on it
CREATE OR REPLACE VIEW _step_periods AS
WITH strays AS (
    -- Device work of no step, with the latest end so far.
    SELECT run, rank, ts_ns, max(ts_ns + dur_ns) OVER (PARTITION BY run, rank ORDER BY ts_ns) AS end_ns
    FROM events
    WHERE _is_device_work(kind) AND step IS NULL AND ts_ns IS NOT NULL
),
earlier_work AS (
    SELECT
        lead_in.run, lead_in.rank, lead_in.step,
        greatest(strays.end_ns, if(is_held_up, first_ns, NULL)) AS clear_ns
    FROM _lead_ins AS lead_in
    ASOF LEFT JOIN strays
        ON strays.run = lead_in.run AND strays.rank = lead_in.rank AND lead_in.first_ns > strays.ts_ns
),
started AS (
    SELECT
        run, rank, event_id, step, ts_ns, dur_ns, until_ns, source, name, batch_type, requests, tokens,
        done_ns, finish_ns, previous_step IS NULL AS is_first,
        CASE
            WHEN previous_step IS NULL
                -- The profiler's marks follow without a break while it records.
                OR source = 'profiler' AND ts_ns - previous_finish_ns > dur_ns
                OR source = 'profiler' AND step <> previous_step + 1
                -- A server with no request to decode waits for one.
                OR batch_type = 'prefill' AND ts_ns - previous_finish_ns > 10000000
            THEN greatest(
                ts_ns, previous_finish_ns, if(clear_ns < finish_ns, clear_ns, NULL),
                if(synced_ns < finish_ns, synced_ns, NULL)
            )
            ELSE previous_finish_ns
        END AS from_ns
    FROM _step_finishes
    LEFT JOIN _batches USING (run, rank, step)
    LEFT JOIN earlier_work USING (run, rank, step)
    LEFT JOIN (SELECT run, rank, until_ns AS synced_ns FROM _opening_syncs) AS syncs USING (run, rank)
)
SELECT *, finish_ns - from_ns AS period_ns FROM started;
