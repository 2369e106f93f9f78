-- Elementwise and reduction kernels in a row, each of which reads and writes all its data. Fused, a
-- chain would cost about what its longest kernel does, and one launch. A long run is several chains.
--
-- @needs: device
-- @large: in a long step, it would hold its memory beside the other rules'
CREATE OR REPLACE VIEW _unfused_elementwise AS
WITH placed AS (
    SELECT
        *, kind = 'kernel' AND category IN ('elementwise', 'reduction') AND NOT is_compiled AS is_loose,
        row_number() OVER in_stream AS position, sum(dur_ns) OVER (PARTITION BY run, rank) AS all_ns,
        sum(if(NOT is_loose AND kind <> 'memset', 1, 0)) OVER in_stream AS breaks
    FROM _focus_work
    WINDOW in_stream AS (PARTITION BY run, rank, device, stream ORDER BY ts_ns, event_id)
),
chained AS (
    SELECT *, (row_number() OVER (PARTITION BY run, rank, device, stream, breaks ORDER BY position) - 1) // 12 AS part
    FROM placed
    WHERE is_loose
),
fused AS (
    SELECT
        *, max(dur_ns) OVER chain / nullif(sum(dur_ns) OVER chain, 0) AS factor,
        position > min(position) OVER chain AS needs_no_launch
    FROM chained
    WINDOW chain AS (PARTITION BY run, rank, device, stream, breaks, part)
    QUALIFY factor < 1
),
shares AS (
    SELECT
        *, sum(dur_ns) OVER (PARTITION BY run, rank, coalesce(op, label)) AS op_ns,
        sum(dur_ns) OVER (PARTITION BY run, rank, place) AS place_ns
    FROM fused
),
totals AS (
    SELECT
        run, rank, count(*) AS calls, count(DISTINCT (device, stream, breaks, part)) AS chains,
        sum(dur_ns) AS total_ns, total_ns / count(DISTINCT device) AS taken_ns,
        sum(dur_ns * (1 - factor)) / count(DISTINCT device) AS saved_ns, 100 * total_ns / max(all_ns) AS pct,
        list_reverse_sort(list(DISTINCT (op_ns, _clip(coalesce(op, label)))))[:3] AS top,
        arg_max(place, (place_ns, place)) AS place,
        sum(dur_ns) FILTER (is_optimizers) > total_ns / 2 AS is_optimizers,
        list({event_id: event_id, factor: factor}) AS work,
        list({from_ns: issued_ns, to_ns: launched_ns, factor: 0.0})
            FILTER (needs_no_launch AND launched_ns IS NOT NULL) AS host
    FROM shares
    GROUP BY run, rank
)
SELECT
    run, rank, 'unfused_elementwise' AS finding, taken_ns AS cost_ns,
    format('{:,} elementwise and reduction kernels in {} take {}, {:.0f}% of the device''s work: {} {}{}.',
        calls, _counted(chains, 'chain', 'chains'), _duration(taken_ns), pct,
        if(2 * list_sum([op[1] FOR op IN top]) > total_ns, 'mostly', 'many kinds, led by'),
        array_to_string([op[2] FOR op IN top], ', '), coalesce(',' || place, '')) AS evidence,
    CASE
        WHEN is_optimizers THEN 'Most are the optimizer''s: give it fused=True.'
        WHEN engine IS NOT NULL THEN format('Turn on {}''s compilation, or use fused kernels for those layers.', engine)
        WHEN framework IS DISTINCT FROM 'torch' THEN 'Fuse each chain into one kernel.'
        WHEN is_compiled THEN 'They lie outside the compiled code: look for graph breaks (TORCH_LOGS=graph_breaks).'
        ELSE 'Fuse them with torch.compile, or use fused norms and activations.'
    END AS advice,
    'each chain of them is one kernel' AS what_if, work, host, 'kernel_sequences' AS shown_by,
    ['small_kernels'] AS explains
FROM totals
JOIN _focus USING (run, rank)
JOIN _job_traits USING (run, rank)
-- XLA has fused what can be. Elsewhere a few short chains are in every model.
WHERE NOT is_xla AND saved_ns >= 0.03 * step_ns;
