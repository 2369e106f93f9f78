-- The phases of a $step, in the order in which they run.
SELECT phase, host_ns, gpu_ns FROM phase_breakdown WHERE step = $step
ORDER BY list_position(['data', 'forward', 'recompute', 'backward', 'communication', 'optimizer'], phase)
