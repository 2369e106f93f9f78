-- Communication by group, operation and size. One row per rank and such a combination.
--
-- process_group  VARCHAR  The group's name, if the trace gives it.
-- operation      VARCHAR  As in `collectives`.
-- bytes          BIGINT   Size of one call.
-- group_size     BIGINT   Ranks in the group.
-- calls          BIGINT   Number of calls.
-- matched        BIGINT   Those whose wait is known.
-- total_ns       BIGINT   Summed duration.
-- wait_ns        BIGINT   The part of it known to be waiting.
-- bus_gb_per_s   DOUBLE   Bus bandwidth over the rest.
--
-- @scope: run
-- @order: total_ns DESC, bytes
CREATE OR REPLACE VIEW collective_summary AS
SELECT
    run, rank, process_group, operation, bytes, group_size,
    count(*) AS calls,
    count(*) FILTER (has_wait) AS matched,
    sum(dur_ns)::BIGINT AS total_ns,
    (sum(dur_ns - transfer_ns) FILTER (has_wait))::BIGINT AS wait_ns,
    sum(bus_bytes) / nullif(sum(transfer_ns), 0) AS bus_gb_per_s
FROM _matched_collectives
GROUP BY run, rank, process_group, operation, bytes, group_size;
