-- Copies to or from pageable memory go through a staging buffer, and block the host.
--
-- @needs: device
CREATE OR REPLACE VIEW _pageable_copy AS
WITH copies AS NOT MATERIALIZED (
    FROM _focus_work WHERE kind = 'memcpy' AND regexp_matches(label, 'Pageable|^Memcpy (?:M2D|D2M)')
),
totals AS (
    SELECT
        run, rank, count(*) AS calls, sum(dur_ns) AS copied_ns, sum(bytes) AS bytes,
        arg_max(regexp_matches(label, 'DtoH|D2M'), dur_ns) AS is_outward, arg_max(place, dur_ns) AS place,
        list({event_id: event_id, factor: 0.0}) AS work, list(launch_id) AS launches
    FROM copies
    GROUP BY run, rank
),
-- Unless it is told not to block, the op follows its copy with a sync.
calls AS (
    SELECT run, rank, list(event_id) AS unblocked
    FROM (
        SELECT run, rank, event_id FROM _focus_calls
        LEFT JOIN (SELECT run, rank, launch_id AS event_id, true AS is_copy FROM copies) AS own USING (run, rank, event_id)
        QUALIFY is_copy OR op = 'aten::copy_' AND bool_or(is_copy) OVER (PARTITION BY run, rank, parent_id)
    )
    GROUP BY run, rank
)
SELECT
    run, rank, 'pageable_copy' AS finding, copied_ns AS cost_ns,
    format('{} {} pageable memory {} {}{}{}.',
        _counted(calls, 'copy', 'copies'), if(is_outward, 'to', 'from'), if(calls = 1, 'takes', 'take'),
        _duration(copied_ns),
        coalesce(' for ' || _size(bytes) || ' (' || _three_digits(bytes / nullif(copied_ns, 0)) || ' GB/s)', ''),
        coalesce(',' || if(calls = 1, '', ' the longest') || place, '')) AS evidence,
    CASE
        WHEN framework = 'jax' THEN 'Start the transfer a step ahead, with jax.device_put or copy_to_host_async.'
        WHEN framework IS DISTINCT FROM 'torch' THEN 'Pin the host''s buffer, and copy on a second stream, a step ahead.'
        WHEN is_outward THEN 'Copy into a pinned tensor with non_blocking=True, on a second stream.'
        ELSE 'Pin the input with ' || if(loader IS NOT NULL, 'DataLoader(pin_memory=True)', '.pin_memory()')
            || ', and copy it with non_blocking=True on a second stream.'
    END AS advice,
    'the copies are hidden' AS what_if, work, unblocked,
    '^Memcpy(?:.*Pageable| M2D| D2M)' AS pattern, 0.0 AS factor, 'memory_bandwidth' AS shown_by,
    ['host_sync', 'host_bound'] AS explains
FROM totals
JOIN _focus USING (run, rank)
JOIN _job_traits USING (run, rank)
LEFT JOIN calls USING (run, rank)
WHERE NOT is_cold;
