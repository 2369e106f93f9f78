-- `kernel_class(kind, name)` says whether a device event is `compute`, `communication` or
-- `memory`. It alone decides what is communication, for `category` too. Replace it, or
-- `own_kernel_category`, to teach every view about your own communication kernels.
CREATE OR REPLACE MACRO kernel_class(kind, name) AS
CASE
    WHEN kind <> 'kernel' THEN 'memory'
    WHEN own_kernel_category(name) = 'communication' THEN 'communication'
    WHEN own_kernel_category(name) = 'copy' THEN 'memory'
    WHEN own_kernel_category(name) IS NOT NULL THEN 'compute'
    -- Inductor names a kernel after its neighbours, which may be collectives.
    WHEN starts_with(name, 'triton_') AND contains(name, '_fused') THEN 'compute'
    -- A TPU's core waits in these while data moves between its memories and the host's.
    WHEN regexp_matches(
        name, '^%?(?:(?:copy|[a-z-]*slice)-(?:start|done)|(?:in|out)feed(?:-done)?)(?:[. ]|$)'
    ) THEN 'memory'
    WHEN regexp_matches(
        lower(_function_name(name)),
        -- Libraries, collectives by name, XLA's, then the exchanges of tokens between experts.
        '(?:^|[^a-z])(?:[nrhx]ccl|oneccl|ccl::|hcom_|mori::)|msccl|shmem|userbuffers|cross_device_'
        || '|all[-_]?(?:reduce|gather|to[-_]?all|2all)|reduce[-_]?scatter|send_?recv|quick_?reduce'
        || '|[^a-z]a2a(?:[^a-z]|$)|multimem|lamport|_on_stream_kernel|symm(?:etric_?|_)mem'
        || '|^%?(?:collective-|async-collective|(?:send|recv)(?:-done)?(?:[. ]|$))'
        || '|(?:deep_ep|dpsk::ep|pplx|hybrid_ep|internode|intranode)(?:[\w:]*::|\w*\d)'
        || '(?:cached_)?(?:dispatch|combine|notify|barrier)|(?:^|[^a-z])ep_?(?:dispatch|combine)'
    ) THEN 'communication'
    ELSE 'compute'
END;
