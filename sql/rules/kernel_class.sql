-- `kernel_class(kind, name)` says whether a device event is `compute`, `communication` or
-- `memory`. It alone decides which kernels are communication, for `category` too; a copy with a
-- `collective_op_id` always is. Replace it, or `own_kernel_category`, to teach every view about your
-- own communication kernels.
CREATE OR REPLACE MACRO kernel_class(kind, name) AS
CASE
    WHEN kind <> 'kernel' THEN 'memory'
    WHEN own_kernel_category(name) = 'communication' THEN 'communication'
    WHEN own_kernel_category(name) = 'copy' THEN 'memory'
    WHEN own_kernel_category(name) IS NOT NULL THEN 'compute'
    -- Inductor names a kernel after its neighbours, which may be collectives.
    WHEN starts_with(name, 'triton_') AND contains(name, '_fused') THEN 'compute'
    -- A TPU's core waits in these while data moves between its memories and the host's.
    WHEN regexp_matches(name, '^%?(?:(?:copy|[a-z-]*slice)-(?:start|done)|(?:in|out)feed\b)')
        THEN 'memory'
    WHEN regexp_matches(
        lower(_function_name(name)),
        -- Libraries, collectives by name (but no "small" or "recall"), XLA's, then expert parallelism
        -- (but no `dispatch_layout`, which only counts tokens).
        '(?:^|[^a-z])(?:(?:[nrhx]|one)ccl|ccl::|hcom_|mori::|ishmem)|msccl|(?:nv|roc)_?shmem'
        || '|userbuffers|cross_device_|multimem|_on_stream_kernel|symm(?:etric)?_?mem|ulysses.*barrier'
        || '|(?:^|[^mc]|[^s]m|[^e]c)all[-_]?(?:reduce|gather|to[-_]?all|2all)|reduce[-_]?scatter|send_?recv'
        || '|quick_?reduce|(?:one|two)_?shot.*(?:push|lamport)|push_oneshot|_rsag'
        || '|(?:^|[_:]|moe)a2a(?:$|[^0-9])|^%?(?:(?:async-)?collective-|(?:send|recv)(?:-done)?(?:[. ]|$))'
        || '|(?:deep_?ep[:\d]|dpsk::ep|pplx|hybrid_ep|in(?:ter|tra)node)(?:.*[:\d])?'
        || '(?:[a-z]+_)?(?:combine|notify|barrier|send|recv|dispatch(?:$|[^_]|_[^l]|_l[^a]))'
        || '|(?:^|[^a-z])ep_?(?:dispatch|combine)'
    ) THEN 'communication'
    ELSE 'compute'
END;
