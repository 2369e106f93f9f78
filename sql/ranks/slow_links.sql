-- Process groups whose transfers, with waiting taken out, are at least 30% slower than the same
-- collective in groups of the same purpose and size. One row per member, operation and size. With
-- one group there is nothing to compare: see the bandwidth in `collective_summary`.
--
-- process_group  VARCHAR  The slow group.
-- operation      VARCHAR  As in `collectives`.
-- bytes          BIGINT   Size of one call.
-- bus_gb_per_s   DOUBLE   Its median bus bandwidth.
-- peer_gb_per_s  DOUBLE   That of the other groups.
-- excess_ns      BIGINT   Extra transfer time per step.
--
-- @scope: run
-- @needs: peers
-- @order: excess_ns DESC
CREATE OR REPLACE VIEW slow_links AS
FROM _slow_groups('_matched_collectives');
