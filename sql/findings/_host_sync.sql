-- The host blocks until the device has drained its queue, which then stands idle. The time blocked
-- is no loss, as the device is busy; but the host could have run ahead by that much.
--
-- @needs: device
CREATE OR REPLACE VIEW _host_sync AS
WITH sites AS (
    SELECT
        idle.run, idle.rank, device, sum(idle.dur_ns) AS lost_ns,
        -- A step's last call drains the queue for the next step, and is counted in its own.
        count(DISTINCT sync_id) FILTER (call.ts_ns >= since_ns) AS calls,
        coalesce(caller, op) AS user_op, blocking_call(name) = 'free' AS frees,
        coalesce(name || coalesce(' in ' || _brief(user_op), '') || coalesce(_place(module, source_line), ''), 'a copy') AS site
    FROM _focus_idle AS idle
    JOIN (SELECT run, rank, since_ns FROM _focus) AS focus USING (run, rank)
    LEFT JOIN _focus_calls AS call ON call.run = idle.run AND call.rank = idle.rank AND event_id = sync_id
    WHERE sync_id IS NOT NULL
    GROUP BY ALL
),
drained AS (
    SELECT
        run, rank, sum(lost_ns) AS lost_ns, sum(calls) AS calls,
        first(sites ORDER BY sites.lost_ns DESC, site) AS worst
    FROM sites
    GROUP BY run, rank, device
    QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY sum(sites.lost_ns), device) = 1
),
blocking AS (
    SELECT run, rank, list(event_id) AS unblocked FROM _focus_calls
    WHERE blocking_call(name) NOT IN ('launch', 'stream_wait', 'polls')
    GROUP BY run, rank
)
SELECT
    run, rank, 'host_sync' AS finding, lost_ns AS cost_ns,
    format('The device idles {} after {} its queue{} {}.',
        _duration(lost_ns), _counted(greatest(calls, 1), 'blocking call drains', 'blocking calls drain'),
        if(calls = worst.calls, ':', ', most of all'), worst.site) AS evidence,
    CASE
        WHEN worst.frees THEN 'Freeing device memory waits for the device. Keep it in the allocator''s cache between steps.'
        WHEN framework = 'jax' THEN 'Fetch results (block_until_ready, device_get, printing) only every few steps.'
        WHEN framework IS DISTINCT FROM 'torch' THEN 'Fetch results from the device only every few steps.'
        WHEN engine IS NOT NULL THEN 'Let the engine prepare the next batch before it reads this one''s tokens'
            || if(engine = 'vLLM', ' (--async-scheduling).', '.')
        WHEN worst.user_op IN ('aten::item', 'aten::_local_scalar_dense')
            THEN 'Keep that value on the device, and read it (.item(), print, if) only every few steps.'
        WHEN regexp_matches(worst.user_op, 'nonzero|masked_select|unique|index|repeat_interleave')
            THEN 'Its result''s size depends on the data. Use a form of fixed size, such as torch.where.'
        WHEN worst.user_op IN ('aten::_to_copy', 'aten::copy_')
            THEN 'Make that copy non_blocking=True, with pinned memory on the host''s side.'
        ELSE 'Take that wait out of the step, or make it only every few steps.'
    END AS advice,
    'the host does not wait' AS what_if, unblocked, 'gpu_gaps' AS shown_by, ['host_bound'] AS explains
FROM drained
JOIN _focus USING (run, rank)
JOIN _job_traits USING (run, rank)
LEFT JOIN blocking USING (run, rank)
WHERE NOT is_cold;
