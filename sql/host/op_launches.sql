-- The stack above each runtime call. One row per call and op or annotation around it, at any
-- depth. Join `gpu_events` on `launch_id` for all that an op launched.
--
-- op_id      BIGINT   The op or annotation.
-- op         VARCHAR  Its name.
-- kind       VARCHAR  `op` or `annotation`.
-- depth      INTEGER  Its number of ancestors.
-- op_ts_ns   BIGINT   Its start.
-- op_dur_ns  BIGINT   Its duration.
-- launch_id  BIGINT   The runtime call.
--
-- @needs: launches
-- @order: launch_id, depth
CREATE OR REPLACE VIEW op_launches AS
WITH calls AS NOT MATERIALIZED (
    SELECT
        run, rank, event_id AS launch_id, tree_index,
        row_number() OVER (PARTITION BY run, rank ORDER BY tree_index) AS place
    FROM events
    WHERE kind = 'runtime' AND tree_index IS NOT NULL
),
-- The calls in a subtree have consecutive places.
ops AS (
    SELECT
        o.run, o.rank, o.event_id AS op_id, o.name AS op, o.kind, o.depth, o.ts_ns AS op_ts_ns,
        o.dur_ns AS op_dur_ns, unnest(range(a.place, z.place + 1)) AS place
    FROM (FROM events WHERE kind IN ('op', 'annotation') AND descendants > 0) AS o
    ASOF JOIN calls AS a ON a.run = o.run AND a.rank = o.rank AND o.tree_index < a.tree_index
    ASOF JOIN calls AS z
        ON z.run = o.run AND z.rank = o.rank AND o.tree_index + o.descendants >= z.tree_index
)
SELECT run, rank, op_id, op, kind, depth, op_ts_ns, op_dur_ns, launch_id
FROM ops JOIN calls USING (run, rank, place);
