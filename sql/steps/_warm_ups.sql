-- The calls in which the host compiles, tunes, loads modules, captures a graph, or sets a library up.
--
-- @keep: the typical step, gaps and health use it
CREATE OR REPLACE VIEW _warm_ups AS
WITH captures AS (
    SELECT
        run, rank, event_id, kind, name, ts_ns,
        lead(ts_ns + dur_ns) OVER (PARTITION BY run, rank, tid ORDER BY ts_ns) - ts_ns AS dur_ns, self_ns, step
    FROM events
    WHERE kind = 'runtime' AND (contains(name, 'StreamBeginCapture') OR contains(name, 'StreamEndCapture'))
    QUALIFY contains(name, 'Begin')
),
calls AS (
    FROM captures WHERE dur_ns > 100_000
    UNION ALL
    SELECT run, rank, event_id, kind, name, ts_ns, dur_ns, self_ns, step FROM events
    WHERE dur_ns > 100_000 AND kind IN ('op', 'annotation', 'runtime', 'other')
    UNION ALL
    SELECT run, rank, event_id, 'frame', name, ts_ns, dur_ns, NULL, NULL FROM frames
    WHERE dur_ns > 1_000_000
),
first_launches AS (
    SELECT DISTINCT run, rank, arg_min(launch_id, ts_ns) AS event_id, true AS is_first FROM events
    WHERE kind = 'kernel'
    GROUP BY run, rank, name
),
suspects AS (
    SELECT
        run, rank, event_id, kind, name, step, ts_ns, ts_ns + dur_ns AS end_ns,
        CASE WHEN kind = 'frame' THEN regexp_matches(name,
            'backend_compile|_dynamo/convert_frame\.py.*: _compile$|compile_fx\.py.*: compile_fx_inner$'
            || '|triton/(?:compiler/compiler\.py.*: compile|runtime/autotuner\.py.*: _bench)$')
        ELSE regexp_matches(name,
            '\(dynamo_timed\)$|^_compile\.compile_inner|^(?:entire_frame|backend|inductor)_compile|^compile_fx'
            || '|^(?:CachingAutotuner|Autotuner)\.|^Xla(?:Compile|Pass|Autotun)|(?:Client|Compiler)(?:::|_)Compile'
            || '|^(?:cu|cuda|hip)(?:(?:Module|Library)Load|GraphInstantiate|StreamBeginCapture|CtxCreate|DevicePrimaryCtxRetain|Init$)'
            || '|^ncclCommInit|^(?:cublas|cudnn)\w*Create(?:_v2)?$|^zeModuleCreate$|^urProgram(?:Build|Link)'
            || '|^Lazy Function Loading$|^Runtime Triggered Module Loading$')
        END AS is_named,
        -- The context, a handle, a communicator or a module is made inside the call that first needs it.
        CASE
            WHEN kind <> 'runtime' THEN self_ns > 50_000_000
                AND regexp_matches(name, '^aten::_?(?:cudnn|miopen)_|^nccl:|^record_param_comms$')
            WHEN blocking_call(name) = 'launch'
                THEN dur_ns > if(is_first AND NOT contains(name, 'Graph'), 300_000, 50_000_000)
            ELSE dur_ns > 10_000_000 AND regexp_matches(name, '^(?:cu|cuda|hip|ze|ur)[A-Z]')
                AND coalesce(blocking_call(name) = 'free', true)
        END AS is_slow
    FROM calls LEFT JOIN first_launches USING (run, rank, event_id)
    WHERE ts_ns IS NOT NULL AND (is_named OR is_slow)
),
-- A call that is slow in most steps is the job's own cost.
one_offs AS (
    SELECT suspects.* FROM suspects JOIN _step_counts USING (run, rank)
    QUALIFY kind <> 'runtime' OR count(DISTINCT step) OVER (
        PARTITION BY run, rank, name ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    ) <= greatest(2, step_count // 2)
)
SELECT call.run, call.rank, call.event_id, call.name, call.ts_ns, call.end_ns
FROM one_offs AS call
-- A slow call may instead be waiting for the device, which is then at work shortly before the call
-- returns, or still has earlier launches in its queue.
LEFT JOIN (
    SELECT run, rank, launch_id, ts_ns AS began_ns, ts_ns + dur_ns AS done_ns FROM events
    WHERE _is_device_work(kind)
) AS work
    ON work.run = call.run AND work.rank = call.rank AND NOT is_named
    AND done_ns > end_ns - (end_ns - ts_ns) // 10
    AND began_ns < end_ns + if(launch_id < call.event_id, end_ns - ts_ns, -(end_ns - ts_ns) // 20)
WHERE done_ns IS NULL;
