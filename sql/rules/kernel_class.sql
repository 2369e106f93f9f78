-- `kernel_class(kind, name)` says whether a device event is `compute`, `communication` or
-- `memory`. Replace it to teach every view about your own communication kernels.
CREATE OR REPLACE MACRO kernel_class(kind, name) AS
CASE
    WHEN kind <> 'kernel' THEN 'memory'
    -- Only the function's own name counts: template arguments can mention anything.
    WHEN regexp_matches(
        replace(name, '(anonymous namespace)', ''),
        '^[^<(]*(?:\b(?:[nrh]ccl|msccl|hcom_)|cross_device_reduce|[aA]ll_?[rR]educe'
        || '|^%?(?:all-(?:reduce|gather|to-all)|reduce-scatter|collective-permute)'
        || '|(?:multimem|nvshmem)\w*(?:all_gather|reduce_scatter|all_to_all)'
        || '|(?:deep_ep|dpsk::ep)::\w+::(?:dispatch|combine|notify_dispatch|cached_notify\w*)\b)'
    ) THEN 'communication'
    ELSE 'compute'
END;
