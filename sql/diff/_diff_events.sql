-- The time of each call and device event, with no instant of a thread counted twice.
CREATE OR REPLACE VIEW _diff_events AS
SELECT
    run, rank, step, event_id, 'host' AS side, self_ns AS ns,
    if(marks_step IS NULL, kind, 'annotation') AS kind,
    CASE
        WHEN marks_step IS NOT NULL THEN 'ProfilerStep (outside any op)'
        WHEN _is_engine_mark(name) THEN 'engine step (outside any op)'
        ELSE coalesce(name, '')
    END AS name,
    coalesce(if(kind = 'runtime', _is_sync(name) OR blocking_call(name) IN ('copy', 'async_copy'),
        _is_host_collective(name) OR ends_with(name, 'wait_tensor')), false) AS is_wait
FROM events
WHERE tree_index IS NOT NULL
UNION ALL
SELECT run, rank, step, event_id, 'device', dur_ns, kind, coalesce(name, ''), class = 'communication'
FROM _device_events;
