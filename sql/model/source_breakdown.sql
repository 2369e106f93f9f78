-- Host and device time by your own source line. One row per line and phase. PyTorch records a
-- frame for each call, so a line stands for the function that it is in.
--
-- source_line  VARCHAR  As in `op_context`; NULL where no frame is yours.
-- phase        VARCHAR  As in `module_breakdown`.
-- self_ns      BIGINT   Host time in its ops, annotations and runtime calls.
-- gpu_self_ns  BIGINT   Device time that they launched.
-- kernels      BIGINT   Number of device events.
--
-- @needs: stacks
-- @order: gpu_self_ns DESC, self_ns DESC, source_line, phase
CREATE OR REPLACE VIEW source_breakdown AS
SELECT
    run, rank, source_line, phase,
    sum(self_ns)::BIGINT AS self_ns,
    sum(gpu_ns)::BIGINT AS gpu_self_ns,
    sum(kernels)::BIGINT AS kernels
FROM _context_times
GROUP BY run, rank, source_line, phase;
