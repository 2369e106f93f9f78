-- The ranks that waited for earlier work that the trace lacks, from `launched_ns` until `first_ns`:
-- their first work in its queue, or the host in a sync before that.
CREATE OR REPLACE VIEW _earlier_work AS
WITH queued AS (
    SELECT
        opening.run, opening.rank, launched_ns, first_ns,
        first_ns - launched_ns - coalesce(sum(
            least(ts_ns + dur_ns, first_ns) - greatest(ts_ns, launched_ns)
        ) FILTER (ts_ns < first_ns), 0)::BIGINT AS unrecorded_ns
    FROM (FROM _openings WHERE is_held_up) AS opening
    JOIN _launched AS work ON work.run = opening.run AND work.rank = opening.rank
        AND ts_ns + dur_ns > launched_ns AND (ts_ns <= first_ns OR launch_ts_ns < first_ns)
    GROUP BY opening.run, opening.rank, launched_ns, first_ns
    HAVING 2 * unrecorded_ns > first_ns - launched_ns
        -- What queued up meanwhile then runs in one go. With a clock that is off, it keeps its distance.
        AND 4 * sum(dur_ns) FILTER (ts_ns >= first_ns) >= max(ts_ns + dur_ns) - first_ns
),
waits AS (
    FROM queued
    UNION ALL
    SELECT run, rank, from_ns, until_ns, waited_ns FROM _opening_syncs
)
SELECT
    run, rank, device, stream, min(waits.launched_ns) AS launched_ns, max(waits.first_ns) AS first_ns,
    sum(unrecorded_ns)::BIGINT AS unrecorded_ns
FROM waits JOIN _openings USING (run, rank)
GROUP BY run, rank, device, stream;
