-- Host and device time by module. One row per module path and phase, without its submodules. Time
-- in no module has rows with a NULL module, so the rows add up to the whole.
--
-- module       VARCHAR  Path, as in `Net_0/Block_1/Linear_3`: class and order of first call.
--                       Under XLA, the function and its name scopes.
-- phase        VARCHAR  `forward`, `backward` or `recompute`; with no module also
--                       `accumulate_grad`, `other` and `no_launch`. Under XLA a module's may be `other`.
-- self_ns      BIGINT   Host time in its ops, annotations and runtime calls.
-- gpu_self_ns  BIGINT   Device time that they launched.
-- ops          BIGINT   Number of ops on the host, at any depth.
-- kernels      BIGINT   Number of device events.
--
-- @needs: stacks
-- @order: gpu_self_ns DESC, self_ns DESC, module, phase
CREATE OR REPLACE VIEW module_breakdown AS
SELECT
    run, rank, module, phase,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_ns)::BIGINT AS gpu_self_ns,
    sum(ops)::BIGINT AS ops,
    sum(kernels)::BIGINT AS kernels
FROM _context_times
GROUP BY run, rank, module, phase;
