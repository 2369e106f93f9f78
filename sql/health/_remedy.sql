-- How to record what a trace lacks, with the `profiler` of its row in `ranks`. It is NULL for PyTorch's,
-- and where the advice is the same for all.
CREATE OR REPLACE MACRO _remedy(profiler, lack) AS
CASE WHEN profiler IS NOT NULL THEN CASE lack
    WHEN 'device' THEN 'Record with ' || if(profiler = 'nsight', 'nsys profile -t cuda,nvtx.', 'rocprofv3 --kernel-trace.')
    WHEN 'launches' THEN if(profiler = 'nsight',
        'Start the capture after a device sync, and export it whole, with no --times or --tables.',
        'Their HIP calls are missing: record with rocprofv3 --hip-trace throughout, and give all of its files whole.')
    WHEN 'steps' THEN 'Put each step in a range named `step`, as with torch.cuda.nvtx.range, and record with '
        || if(profiler = 'nsight', 'nsys profile -t cuda,nvtx', 'rocprofv3 --marker-trace')
        || '; or name other ranges with --steps REGEX.'
    WHEN 'ops' THEN 'Record under torch.autograd.profiler.emit_nvtx().'
    WHEN 'shapes' THEN 'Record under torch.autograd.profiler.emit_nvtx(record_shapes=True).'
    WHEN 'types' THEN 'Only PyTorch''s own profiler records them, with record_shapes=True.'
    WHEN 'stacks' THEN 'Only PyTorch''s own profiler records them, with with_stack=True; annotation_breakdown has your ranges.'
    WHEN 'memory' THEN 'Only PyTorch''s own profiler records them, with profile_memory=True.'
    WHEN 'counters' THEN 'tracewh reads only those of PyTorch''s own profiler.'
    WHEN 'whole_graphs' THEN 'Record with nsys profile --cuda-graph-trace=node.'
    WHEN 'dropped' THEN 'The capture was cut, or the process ended before its records were written: record fewer '
        || 'steps, and end with a device sync' || if(profiler = 'nsight', ' and cudaProfilerStop.', '.')
    WHEN 'again' THEN 'Record fewer steps, after a few of warm-up.'
    WHEN 'truncated' THEN 'Copy it again once the job has ended.'
END END;
