-- `gpu_events` without `category`, whose joins take longer to plan than most views take to run.
CREATE OR REPLACE VIEW _device_events AS
SELECT
    run, rank, event_id, device, stream, kind,
    if(collective_op_id IS NULL, kernel_class(kind, _class_name(name, hlo_category)), 'communication')
        AS class,
    name, ts_ns, dur_ns, launch_id, step, bytes, symbol_id, hlo_category, collective_op_id, transfers
FROM events
WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL;
