-- The first event at which each device's total is highest, with figures for the whole trace.
CREATE OR REPLACE VIEW _memory_peaks AS
SELECT
    run, rank, device_type, device,
    arg_max(
        {
            place: place, event_id: event_id, parent_id: parent_id, ts_ns: ts_ns, step: step,
            allocated_bytes: allocated_bytes, is_relative: is_relative
        },
        (allocated_bytes, -place)
    ) AS peak,
    arg_min(if(is_relative, NULL, allocated_bytes - bytes), place) AS start_bytes,
    max(reserved_bytes) AS max_reserved_bytes
FROM _memory_events
GROUP BY run, rank, device_type, device;
