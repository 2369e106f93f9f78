-- Activation checkpointing runs part of the forward pass twice.
CREATE OR REPLACE VIEW _recompute AS
WITH blocks AS NOT MATERIALIZED (
    SELECT
        run, rank, root_index, min(tree_index) AS first_index, max(last_index) AS last_index,
        min(ts_ns) AS from_ns, max(ts_ns + dur_ns) AS to_ns, count(*) AS calls,
        arg_max(name, dur_ns) AS op, max(dur_ns) AS op_ns
    FROM (FROM _autograd_ops WHERE role = 'recompute') AS op
    JOIN _focus AS focus USING (run, rank)
    WHERE _in_focus(focus, op.step, ts_ns)
    GROUP BY run, rank, root_index
),
on_host AS (
    SELECT
        run, rank, count(*) AS block_count, sum(calls) AS calls, sum(to_ns - from_ns) AS host_ns,
        arg_max(op, op_ns) AS op, list({from_ns: from_ns, to_ns: to_ns, factor: 0.0}) AS host
    FROM blocks
    GROUP BY run, rank
),
on_device AS (
    SELECT
        work.run, work.rank, sum(dur_ns) AS gpu_ns, _usual_place(place) AS place,
        list({event_id: event_id, factor: 0.0}) AS work
    FROM _focus_work AS work
    ASOF JOIN blocks ON blocks.run = work.run AND blocks.rank = work.rank AND tree_index >= first_index
    WHERE tree_index <= last_index AND class <> 'communication'
    GROUP BY ALL
)
SELECT
    run, rank, 'recompute' AS finding, greatest(gpu_ns, host_ns) AS cost_ns,
    format('Checkpointing runs {} again in {}{}, for {}.',
        _counted(calls, 'forward op', 'forward ops'), _counted(block_count, 'block', 'blocks'),
        coalesce(', most' || place, ', above all ' || op),
        coalesce(_duration(gpu_ns) || ' on the device and ' || _duration(host_ns) || ' on the host', _duration(host_ns))
    ) AS evidence,
    'Checkpoint fewer blocks, or keep the results of matrix products (selective checkpointing). '
    || 'That costs memory.' AS advice,
    'nothing is recomputed' AS what_if, work, host, 'phase_breakdown' AS shown_by
FROM on_host
LEFT JOIN on_device USING (run, rank);
