-- The time of each call and device event, with no instant of a thread counted twice.
CREATE OR REPLACE VIEW _diff_events AS
SELECT
    run, rank, step, event_id, 'host' AS side, self_ns AS ns, kind,
    -- Each of these has its step's number in its name.
    if(contains(step_info, '"source": "range"'), 'step range (outside any op)', name) AS name,
    marks_step IS NOT NULL AS is_mark,
    NULL AS class
FROM events
WHERE tree_index IS NOT NULL
UNION ALL
SELECT run, rank, step, event_id, 'device', dur_ns, kind, name, false, class FROM _device_events;
