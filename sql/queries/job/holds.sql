-- What kinds of events a rank has.
SELECT
    coalesce(bool_or(_is_device_work(kind)), false) AS device_work,
    coalesce(bool_or(kind = 'runtime' OR name ^@ 'nccl:' OR name ^@ 'aten::cudnn'), false) AS uses_device,
    coalesce(bool_or(kind = 'op' AND name ^@ 'aten::'), false) AS ops,
    coalesce(bool_or(name ^@ 'Optimizer.step#'), false) OR EXISTS (FROM _backward_roots) AS backward,
    -- The numbers go up only while autograd records, and a timed capture may end before the backward pass.
    max(sequence_number) > min(sequence_number) AND EXISTS (FROM ranks WHERE profiler IS NOT NULL) AS may_train,
    count(input_dims) > 0 AS shapes
FROM events
