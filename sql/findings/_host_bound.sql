-- The device is idle until the host launches more, for no cause with a name of its own. Graphs are
-- taken to leave a quarter of the host's time, and other means a half.
--
-- @needs: device
-- @large: in a long step, it would hold its memory beside the other rules'
CREATE OR REPLACE VIEW _host_bound AS
WITH starved AS (
    SELECT
        run, rank,
        coalesce(sum(dur_ns) FILTER (cause IN ('host_work', 'host_sync', 'launch_delay')), 0) AS idle_ns
    FROM _focus_idle
    GROUP BY run, rank, device
    -- Devices that take turns are each idle while the host waits for the other.
    QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY idle_ns, device) = 1
),
launches AS (
    SELECT
        run, rank, count(DISTINCT launch_id) AS launch_count, avg(is_replayed::INTEGER) > 0.5 AS replays,
        sum(gap_ns) FILTER (gap_ns < 1_000_000) AS short_gaps_ns
    FROM _focus_work
    GROUP BY run, rank
),
calls AS NOT MATERIALIZED (
    SELECT call.* FROM (FROM events WHERE tree_index IS NOT NULL) AS call
    JOIN _focus AS focus USING (run, rank)
    WHERE _in_focus(focus, call.step, ts_ns)
),
backward AS (
    SELECT run, rank, min(ts_ns) AS backward_ns FROM calls
    WHERE depth = 0 AND regexp_matches(name, '^autograd::engine::|Backward\d*$')
    GROUP BY run, rank
),
names AS (
    SELECT
        run, rank, name, marks_step IS NOT NULL OR _is_engine_mark(name) AS is_mark,
        min(depth) AS depth, sum(self_ns) AS self_ns,
        NOT (
            bool_or(kind = 'runtime') AND coalesce(blocking_call(name) NOT IN ('launch', 'free'), false) OR _is_loader(name)
            -- What encloses a backward pass on another thread only waits for it.
            OR bool_or(coalesce(backward_ns - ts_ns BETWEEN 1 AND dur_ns, false))
        ) AS works
    FROM calls LEFT JOIN backward USING (run, rank)
    GROUP BY run, rank, name, is_mark
),
ops AS (
    SELECT
        run, rank,
        list({name: if(is_mark, 'code outside any op', _clip(_brief(name))), self_ns: self_ns}
            ORDER BY self_ns DESC, name) FILTER (works)[:2] AS busiest,
        -- Scaling a host event scales all inside it, so these names stand for all of the host's work.
        '^(?:' || string_agg(DISTINCT CASE
            WHEN name ^@ 'ProfilerStep#' THEN 'ProfilerStep#.*'
            WHEN name ^@ 'autograd::engine::' THEN 'autograd::engine::.*'
            ELSE regexp_escape(name)
        END, '|') FILTER (depth = 0 AND NOT name ^@ 'gloo:') || ')$' AS pattern
    FROM (FROM names ORDER BY name)
    GROUP BY run, rank
),
spans AS (
    SELECT run, rank, list({from_ns: from_ns, to_ns: to_ns}) AS spans FROM _focus_stalls WHERE cause IS NULL
    GROUP BY run, rank
)
SELECT
    run, rank, 'host_bound' AS finding, idle_ns AS cost_ns, 5 AS least_pct,
    format('The device idles {} while the host makes {}{}.{}',
        _duration(idle_ns), _counted(launch_count, 'launch', 'launches'),
        if(launch_count >= 10, ', one every ' || _duration(step_ns / launch_count), ''),
        -- XLA's threads record their waits as they do their work.
        coalesce(' It spends most in ' || nullif(array_to_string([
            format('{} ({})', op.name, _duration(op.self_ns)) FOR op IN busiest IF NOT is_xla AND 20 * op.self_ns > idle_ns
        ], ' and '), '') || '.', '')) AS evidence,
    CASE
        WHEN regexp_matches(busiest[1].name, '^(?:cuda|hip|cuMem)(?:Malloc|Free|Alloc)') AND 2 * busiest[1].self_ns > idle_ns
            THEN 'Do not allocate and free device memory in each step: leave the caching allocator on, and its cache full.'
        WHEN framework = 'jax' THEN 'Put more work in each jitted call, and do not wait for its results every step.'
        WHEN framework = 'tensorflow' THEN 'Put the whole step in one tf.function, with jit_compile=True.'
        WHEN is_xla OR framework IS NULL THEN 'Give the device more work for each launch, as with a larger batch.'
        WHEN engine IS NOT NULL AND replays THEN 'Overlap scheduling with the forward pass, or serve larger batches.'
        WHEN engine IS NOT NULL THEN format(
            'This batch ran outside graphs. Let {} capture graphs for its size, or serve larger batches.', engine)
        WHEN replays OR 2 * coalesce(short_gaps_ns, 0) < idle_ns THEN 'Most of that is in long gaps, not between '
            || 'launches: do the host''s own work ahead of time, in the background, or on the device.'
        WHEN NOT has_graphs THEN 'Use a larger batch, or this device''s way to compile or replay a whole step.'
        WHEN is_compiled THEN 'It is compiled already. Replay it as CUDA graphs (mode="reduce-overhead"), and '
            || 'mend graph breaks (TORCH_LOGS=graph_breaks).'
        ELSE 'Use torch.compile(mode="reduce-overhead"), which replays CUDA graphs, or a larger batch.'
    END || if(has_stacks, ' Python stacks slow the host, so record again without them first.', '') AS advice,
    if(replays OR NOT has_graphs OR framework IS DISTINCT FROM 'torch', 0.5, 0.25) AS factor,
    if(factor = 0.5, 'the host takes half the time', 'the host takes a quarter of the time') AS what_if,
    [{from_ns: span.from_ns, to_ns: span.to_ns, factor: factor} FOR span IN spans] AS host,
    pattern, 'op_breakdown' AS shown_by, ['small_kernels'] AS explains
FROM _focus
JOIN starved USING (run, rank)
JOIN _job_traits USING (run, rank)
JOIN launches USING (run, rank)
JOIN ops USING (run, rank)
LEFT JOIN spans USING (run, rank)
WHERE NOT is_cold;
