-- Which ops, annotations and runtime calls take the time. One row per kind and name. Every call
-- counts, also one inside another of the same name.
--
-- kind          VARCHAR  `op`, `annotation` or `runtime`.
-- name          VARCHAR  Name as recorded.
-- calls         BIGINT   Number of calls.
-- total_ns      BIGINT   Summed duration on the host.
-- self_ns       BIGINT   That, less the time in children.
-- gpu_self_ns   BIGINT   Device time launched directly inside. A runtime call has it only if
--                        nothing encloses the call.
-- gpu_total_ns  BIGINT   Device time launched inside, at any depth.
--
-- @order: self_ns DESC, name
CREATE OR REPLACE VIEW op_breakdown AS
SELECT
    run, rank, kind, name,
    count(*) AS calls,
    sum(dur_ns)::BIGINT AS total_ns,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns,
    sum(gpu_total_ns)::BIGINT AS gpu_total_ns
FROM _op_times
GROUP BY run, rank, kind, name;
