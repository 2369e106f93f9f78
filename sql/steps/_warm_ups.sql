-- The calls in which the host compiles, tunes, loads modules, or sets a library up.
CREATE OR REPLACE VIEW _warm_ups AS
WITH calls AS (
    SELECT run, rank, event_id, kind, name, ts_ns, dur_ns, self_ns FROM events
    WHERE dur_ns > 100_000 AND kind IN ('op', 'annotation', 'runtime', 'other')
    UNION ALL
    SELECT run, rank, event_id, 'frame', name, ts_ns, dur_ns, NULL FROM frames WHERE dur_ns > 1_000_000
)
SELECT run, rank, event_id, name, ts_ns, ts_ns + dur_ns AS end_ns
FROM calls
WHERE ts_ns IS NOT NULL AND CASE
    WHEN kind = 'frame' THEN regexp_matches(name,
        'backend_compile|_dynamo/convert_frame\.py.*: _compile$|compile_fx\.py.*: compile_fx_inner$'
        || '|triton/(?:compiler/compiler\.py.*: compile|runtime/autotuner\.py.*: _bench)$')
    WHEN regexp_matches(name,
        '\(dynamo_timed\)$|^_compile\.compile_inner|^(?:entire_frame|backend|inductor)_compile|^compile_fx'
        || '|^(?:CachingAutotuner|Autotuner)\.|^Xla(?:Compile|Pass|Autotun)|(?:Client|Compiler)(?:::|_)Compile'
        || '|^(?:cu|cuda|hip)(?:(?:Module|Library)Load|GraphInstantiate|CtxCreate|DevicePrimaryCtxRetain|Init$)'
        || '|^ncclCommInit|^(?:cublas|cudnn)\w*Create(?:_v2)?$'
        || '|^Lazy Function Loading$|^Runtime Triggered Module Loading$') THEN true
    -- The context, a handle or a communicator is made inside whichever call first needs it.
    WHEN kind = 'runtime' THEN dur_ns > 50_000_000 AND coalesce(blocking_call(name) IN ('free', 'launch'), true)
    ELSE self_ns > 50_000_000 AND regexp_matches(name, '^aten::_?(?:cudnn|miopen)_|^nccl:|^record_param_comms$')
END;
