-- Device events beside their launch, where the trace has it with its time.
CREATE OR REPLACE VIEW _launched AS
SELECT
    work.*,
    launch.name AS launch_name,
    launch.ts_ns AS launch_ts_ns,
    launch.dur_ns AS launch_dur_ns,
    launch.parent_id AS op_id,
    launch.frame_id,
    launch.tree_index
FROM _device_events AS work
LEFT JOIN (FROM events WHERE kind = 'runtime' AND tree_index IS NOT NULL) AS launch
    ON launch.run = work.run AND launch.rank = work.rank AND launch.event_id = work.launch_id;
