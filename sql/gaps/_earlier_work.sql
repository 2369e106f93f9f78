-- The ranks whose first work waited behind earlier work that the trace lacks, from `launched_ns`
-- until `first_ns`.
CREATE OR REPLACE VIEW _earlier_work AS
SELECT
    opening.run, opening.rank, opening.device, opening.stream, launched_ns, first_ns,
    first_ns - launched_ns - coalesce(sum(
        least(ts_ns + dur_ns, first_ns) - greatest(ts_ns, launched_ns)
    ) FILTER (ts_ns IS NOT NULL), 0)::BIGINT AS unrecorded_ns
FROM (FROM _openings WHERE is_held_up) AS opening
LEFT JOIN _device_events AS work ON work.run = opening.run AND work.rank = opening.rank
    AND ts_ns < first_ns AND ts_ns + dur_ns > launched_ns
GROUP BY opening.run, opening.rank, opening.device, opening.stream, launched_ns, first_ns
HAVING 2 * unrecorded_ns > first_ns - launched_ns;
