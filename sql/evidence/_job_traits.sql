-- What a rank's job is and already does, so that advice fits it.
--
-- @keep: every finding reads it
CREATE OR REPLACE VIEW _job_traits AS
WITH named AS (
    SELECT
        run, rank,
        bool_or(regexp_matches(name, '^aten::|^ProfilerStep#|at::native|_ZN2at6native')) AS has_torch,
        bool_or(regexp_matches(name, '^PjitFunction|^jit[_(]|^pjit|^Py(?:Loaded)?Executable')) AS has_jax,
        bool_or(regexp_matches(name, '^(?:EagerExecute|TFE_|ExecutorState::|FunctionRun|SessionRun)')) AS has_tf,
        max(CASE
            WHEN NOT _is_engine_mark(name) THEN NULL
            WHEN name ^@ 'execute_' THEN 'vLLM' WHEN name ^@ 'step[' THEN 'SGLang' ELSE 'TensorRT-LLM'
        END) AS engine,
        bool_or(regexp_matches(name, '^autograd::engine::|Backward\d*$|^Optimizer\.step#')) AS trains,
        bool_or(regexp_matches(name, '^(?:Torch-Compiled Region|CompiledFunction|triton_(?:poi|red|per|tem)_)'))
            AS is_compiled,
        bool_or(regexp_matches(name, '^(?:cuda|cu|hip)[A-Z]')) AS has_graphs,
        min(if(contains(name, 'DataLoader'), 'DataLoader', 'DataPipe')) FILTER (_is_loader(name)) AS loader,
        bool_or(_is_loader(name) AND contains(name, 'SingleProcess')) AS loads_in_process,
        bool_or(_is_loader(name) AND contains(name, 'MultiProcessing')) AS has_workers,
        bool_or(name ^@ 'DistributedDataParallel' OR contains(name, '::reducer::')) AS uses_ddp,
        bool_or(name ^@ 'FullyShardedDataParallel' OR name ^@ 'FSDP::') AS uses_fsdp
    FROM symbols
    GROUP BY run, rank
)
SELECT
    run, rank,
    CASE WHEN has_jax THEN 'jax' WHEN has_torch THEN 'torch' WHEN has_tf THEN 'tensorflow' END AS framework,
    coalesce(has_jax OR NOT has_torch AND contains(header, '"xspace"'), false) AS is_xla,
    engine, trains, is_compiled, has_graphs, loader, loads_in_process, has_workers, uses_ddp, uses_fsdp,
    has_stacks IS NOT NULL AS has_stacks
FROM ranks
LEFT JOIN named USING (run, rank)
LEFT JOIN (SELECT DISTINCT run, rank, true AS has_stacks FROM frames WHERE depth = 2) AS stacked USING (run, rank);
