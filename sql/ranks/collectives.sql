-- Communication, matched across ranks and split into waiting and transfer. One row per
-- communication kernel or gloo span of each rank, and one for all the copies of a call.
--
-- collective_id  BIGINT   Shared by the members of one collective, within the run; NULL if no
--                         other rank's part was found.
-- event_id       BIGINT   This rank's kernel, span or first copy.
-- name           VARCHAR  Its name as recorded.
-- process_group  VARCHAR  The group's name, if the trace gives it.
-- bytes          BIGINT   Size of the whole buffer; of a batch, its larger direction.
-- dur_ns         BIGINT   Duration on this rank; of copies, the time in which any ran.
-- wait_ns        BIGINT   The part spent waiting for the last member or peer; NULL if unmatched,
--                         for copies, or if a member may finish early, as in a broadcast.
-- bus_gb_per_s   DOUBLE   Bus bandwidth over the transfer, as nccl-tests defines it; a lower bound
--                         where the wait is NULL.
-- operation      VARCHAR  `all_reduce`, `all_gather`, `reduce_scatter`, `all_to_all`, `broadcast`,
--                         `send` and so on.
-- transfer_ns    BIGINT   The rest of the duration; NULL where the wait is.
-- group_size     BIGINT   Ranks in the group; the world size if the trace names no group.
-- members        BIGINT   Ranks whose part was found. With fewer than all, waits are lower bounds.
-- method         VARCHAR  Matched by `sequence` number, `position` in the step or on the route, or
--                         `ends`; else `unmatched`, or `ambiguous` where several pairings fit.
-- step           BIGINT   Step in which it was launched.
-- ts_ns          BIGINT   Start, on this rank's clock.
--
-- @scope: run
-- @order: ts_ns
CREATE OR REPLACE VIEW collectives AS
SELECT
    run, rank,
    if(members > 1, dense_rank() OVER (
        PARTITION BY run ORDER BY members = 1, anchor_step, anchor, anchor_ts_ns, match_key
    ) - 1, NULL) AS collective_id,
    event_id, name, process_group, bytes, dur_ns,
    if(has_wait, dur_ns - m.transfer_ns, NULL) AS wait_ns,
    bus_bytes / nullif(m.transfer_ns, 0) AS bus_gb_per_s,
    operation,
    if(has_wait, m.transfer_ns, NULL) AS transfer_ns,
    group_size, members,
    if(members > 1 OR m.method = 'ambiguous', m.method, 'unmatched') AS method,
    step, ts_ns
FROM _matched_collectives AS m;
