-- How long ATen ops take to get their first kernel going. One row per op name and sequence of
-- kernels. A kernel belongs to the innermost `aten::` op around its launch.
--
-- op               VARCHAR  The op.
-- calls            BIGINT   Calls that launched exactly these kernels.
-- mean_to_call_ns  DOUBLE   From the op's start to that of its first launch.
-- mean_to_run_ns   DOUBLE   From that launch's start to its kernel's.
-- sequence         VARCHAR  Full names in order of launch, joined by ` -> `.
--
-- @needs: device, ops
-- @order: calls DESC, op, sequence
CREATE OR REPLACE VIEW aten_delays AS
WITH owners AS (
    SELECT run, rank, launch_id, arg_max({id: op_id, name: op, ts_ns: op_ts_ns}, depth) AS op
    FROM op_launches
    WHERE op ^@ 'aten::'
    GROUP BY ALL
),
per_call AS (
    SELECT
        run, rank, op, string_agg(name, ' -> ' ORDER BY tree_index, ts_ns, event_id) AS sequence,
        min(launch_ts_ns) AS call_ns, arg_min(ts_ns, (tree_index, ts_ns)) AS run_ns
    FROM _launched JOIN owners USING (run, rank, launch_id)
    WHERE kind = 'kernel'
    GROUP BY run, rank, op
)
SELECT
    run, rank, per_call.op.name AS op, count(*) AS calls,
    avg(call_ns - per_call.op.ts_ns) AS mean_to_call_ns, avg(run_ns - call_ns) AS mean_to_run_ns,
    sequence
FROM per_call
GROUP BY run, rank, per_call.op.name, sequence;
