-- Each step, stretched to the end of the device work that it launched. The next starts no
-- earlier, so windows never overlap.
CREATE OR REPLACE VIEW _step_windows AS
WITH marks AS NOT MATERIALIZED (SELECT *, ts_ns + dur_ns AS end_ns FROM _step_marks),
finished AS (
    SELECT w.run, w.rank, m.event_id, max(w.ts_ns + w.dur_ns) AS gpu_end_ns
    FROM _launched AS w
    -- By time as well, since a step's number can come twice.
    ASOF JOIN marks AS m
        ON m.run = w.run AND m.rank = w.rank AND m.step = w.step AND w.launch_ts_ns >= m.ts_ns
    GROUP BY ALL
)
SELECT
    run, rank, event_id, step,
    greatest(ts_ns, max(greatest(end_ns, gpu_end_ns)) OVER earlier) AS from_ns,
    greatest(from_ns, end_ns, gpu_end_ns) AS to_ns
FROM marks
LEFT JOIN finished USING (run, rank, event_id)
WINDOW earlier AS (
    PARTITION BY run, rank ORDER BY ts_ns, event_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
