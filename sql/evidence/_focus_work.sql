-- The device events in a rank's focus, with their op and their place in the code. `gap_ns` is the
-- time before one in which no device of the rank ran anything. The host takes from `issued_ns` until
-- `launched_ns` for it: since the launch before, or 300 us if it had other things to do.
--
-- @keep: most findings read it
CREATE OR REPLACE VIEW _focus_work AS
WITH work AS (
    SELECT work.* FROM _categorized AS work JOIN _focus AS focus USING (run, rank)
    WHERE _in_focus(focus, work.step, ts_ns)
),
labels AS (
    SELECT
        run, rank, name, _brief(name) AS label,
        regexp_matches(name, '^triton_(?:poi|red|per|tem|for)_') AS is_compiled
    FROM symbols
)
SELECT
    work.run, work.rank, work.event_id, work.device, stream, work.kind, class, category, label, is_compiled,
    work.ts_ns, work.dur_ns, bytes, work.launch_id, call.tree_index,
    coalesce(_is_graph_launch(call.name), false) AS is_replayed,
    coalesce(stated.op, if(is_replayed OR is_range AND profiler IS NOT NULL, NULL, call.op)) AS op,
    if(stated.op IS NULL, call.input_dims, stated.input_dims) AS input_dims,
    coalesce(
        _place(stated.module, stated.source_line), if(is_replayed, NULL, _place(call.module, call.source_line))
    ) AS place,
    coalesce(coalesce(stated.annotation, call.annotation) ^@ 'Optimizer.step#', false) AS is_optimizers,
    if(is_replayed, NULL, call.ts_ns + call.dur_ns) AS launched_ns,
    least(launched_ns, greatest(launched_ns - 300_000, lag(launched_ns) OVER (
        PARTITION BY work.run, work.rank ORDER BY launched_ns, work.event_id
    ))) AS issued_ns,
    greatest(work.ts_ns - max(work.ts_ns + work.dur_ns) OVER (
        PARTITION BY work.run, work.rank ORDER BY work.ts_ns, work.event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0) AS gap_ns
FROM work
JOIN ranks ON ranks.run = work.run AND ranks.rank = work.rank
LEFT JOIN labels ON labels.run = work.run AND labels.rank = work.rank AND labels.name = work.name
LEFT JOIN _focus_calls AS call
    ON call.run = work.run AND call.rank = work.rank AND call.event_id = work.launch_id
LEFT JOIN _stated_work AS stated
    ON stated.run = work.run AND stated.rank = work.rank AND stated.event_id = work.event_id;
