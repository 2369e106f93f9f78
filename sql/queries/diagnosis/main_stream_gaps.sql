-- Why each device's busiest compute stream stands still, as the mean over devices. Side streams
-- wait by design while the main one works, so a sum over streams would mislead.
WITH main_streams AS (
    SELECT run, rank, device, stream FROM _device_events WHERE class = 'compute'
    GROUP BY run, rank, device, stream
    QUALIFY row_number() OVER (PARTITION BY run, rank, device ORDER BY sum(dur_ns) DESC, stream) = 1
)
SELECT avg(COLUMNS('_wait_ns$')) FROM idle_breakdown JOIN main_streams USING (run, rank, device, stream)
