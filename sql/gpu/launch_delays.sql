-- How long device work waits after its launch. One row per device event with a launch.
--
-- event_id       BIGINT   The device event.
-- launch_id      BIGINT   The runtime call; a graph launch has many rows.
-- name           VARCHAR  Name of the device event.
-- launch_name    VARCHAR  Name of the call.
-- launch_dur_ns  BIGINT   Duration of the call.
-- dur_ns         BIGINT   Duration of the device event.
-- delay_ns       BIGINT   From the call's end to the event's start; 0 if it started before that.
--
-- @needs: device, launches
-- @order: delay_ns DESC, event_id
CREATE OR REPLACE VIEW launch_delays AS
SELECT
    run, rank, event_id, launch_id, name, launch_name, launch_dur_ns, dur_ns,
    greatest(0, ts_ns - launch_ts_ns - launch_dur_ns) AS delay_ns
FROM _launched
WHERE launch_ts_ns IS NOT NULL;
