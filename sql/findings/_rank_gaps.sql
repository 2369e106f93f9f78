-- Device events, each with the time before it in which no device of the rank ran anything.
CREATE OR REPLACE VIEW _rank_gaps AS
WITH gaps AS (
    SELECT
        *,
        ts_ns + dur_ns AS end_ns,
        max(ts_ns + dur_ns) OVER earlier AS gap_start_ns,
        greatest(ts_ns - gap_start_ns, 0) AS gap_ns,
        _newly_covered(ts_ns, ts_ns + dur_ns, gap_start_ns) AS covers_ns
    FROM _launched
    WINDOW earlier AS (
        PARTITION BY run, rank ORDER BY ts_ns, event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    *,
    (sum(covers_ns) OVER (PARTITION BY run, rank ORDER BY ts_ns))::BIGINT AS busy_so_far_ns,
    max(end_ns) OVER (PARTITION BY run, rank ORDER BY ts_ns) AS busy_until_ns
FROM gaps;
