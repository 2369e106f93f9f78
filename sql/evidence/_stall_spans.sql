-- `_host_stalls` as intervals. One with no `cause` is the host's ordinary work.
CREATE OR REPLACE VIEW _stall_spans AS
WITH edges AS (
    SELECT run, rank, at_ns, stall FROM _host_stalls
    UNION ALL
    SELECT run, rank, 0, NULL FROM ranks
)
SELECT
    run, rank, at_ns AS from_ns,
    lead(at_ns, 1, 9_000_000_000_000_000_000) OVER (
        PARTITION BY run, rank ORDER BY at_ns, stall NULLS FIRST
    ) AS to_ns,
    stall.cause, stall.name, stall.event_id
FROM edges;
