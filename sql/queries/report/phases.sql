-- $title. Its phases.
SELECT phase, host_ns, gpu_ns FROM phase_breakdown WHERE $here AND $which
