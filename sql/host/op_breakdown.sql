-- Which ops, annotations and runtime calls take the time. One row per kind and name. Every call
-- counts, also one inside another of the same name.
--
-- kind          VARCHAR  `op`, `annotation` or `runtime`; or `device_op`, which a graph replayed or
--                        XLA ran on a device, and which takes no host time.
-- name          VARCHAR  Name as recorded; of XLA's ops, the framework's name.
-- calls         BIGINT   Number of calls.
-- total_ns      BIGINT   Summed duration on the host.
-- self_ns       BIGINT   That, less the time in children.
-- gpu_self_ns   BIGINT   Device time launched directly inside. A runtime call has it only if
--                        nothing encloses the call.
-- gpu_total_ns  BIGINT   Device time launched inside, at any depth.
--
-- @needs: launches
-- @order: self_ns DESC, name
CREATE OR REPLACE VIEW op_breakdown AS
SELECT
    run, rank, kind, coalesce(op_info ->> 'op', name) AS name,
    count(*) AS calls,
    sum(dur_ns)::BIGINT AS total_ns,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_self_ns - gpu_stated_ns)::BIGINT AS gpu_self_ns,
    sum(gpu_total_ns)::BIGINT AS gpu_total_ns
FROM _op_times
GROUP BY ALL
UNION ALL
SELECT
    run, rank, 'device_op' AS kind, name, sum(calls)::BIGINT AS calls, 0::BIGINT AS total_ns,
    0::BIGINT AS self_ns, sum(gpu_self_ns)::BIGINT AS gpu_self_ns,
    sum(gpu_total_ns)::BIGINT AS gpu_total_ns
FROM _stated_ops
GROUP BY run, rank, name;
