-- What findings read of `_matched_collectives`, for a rank that has no other to be matched with.
--
-- @keep: several findings read it
CREATE OR REPLACE VIEW _lone_collectives AS
SELECT
    run, rank, event_id, name, step, ts_ns, dur_ns, operation, bytes, bus_bytes, group_size, process_group,
    purpose, group_key, is_rendezvous, 1 AS members, false AS has_wait, dur_ns AS transfer_ns
FROM _collective_calls;
