-- The shortest device annotation that overlaps each device event on its stream. One row per device
-- event that has one. `kernel_context` has the annotation on the host.
--
-- event_id       BIGINT   The device event.
-- annotation_id  BIGINT   The annotation, as the profiler drew it on the device.
-- annotation     VARCHAR  Its name.
--
-- @needs: device
-- @order: event_id
CREATE OR REPLACE VIEW kernel_annotations AS
WITH work AS NOT MATERIALIZED (
    SELECT
        run, rank, pid, tid, event_id, ts_ns, ts_ns + greatest(dur_ns, 1) AS end_ns,
        row_number() OVER so_far AS place, max(end_ns) OVER so_far AS reach_ns
    FROM events
    WHERE _is_device_work(kind) AND ts_ns IS NOT NULL AND dur_ns IS NOT NULL
    WINDOW so_far AS (
        PARTITION BY run, rank, pid, tid ORDER BY ts_ns, event_id ROWS UNBOUNDED PRECEDING
    )
),
candidates AS (
    SELECT
        a.run, a.rank, a.pid, a.tid, a.event_id AS annotation_id, a.name, a.dur_ns,
        a.ts_ns AS from_ns, unnest(range(f.place, z.place + 1)) AS place
    FROM (FROM events WHERE kind = 'gpu_annotation' AND dur_ns IS NOT NULL) AS a
    ASOF JOIN (SELECT run, rank, pid, tid, reach_ns, min(place) AS place FROM work GROUP BY ALL) AS f
        ON f.run = a.run AND f.rank = a.rank AND f.pid = a.pid AND f.tid = a.tid
        AND a.ts_ns < f.reach_ns
    ASOF JOIN (SELECT run, rank, pid, tid, ts_ns, max(place) AS place FROM work GROUP BY ALL) AS z
        ON z.run = a.run AND z.rank = a.rank AND z.pid = a.pid AND z.tid = a.tid
        AND a.ts_ns + greatest(a.dur_ns, 1) > z.ts_ns
)
SELECT
    run, rank, event_id, arg_min(annotation_id, (dur_ns, -annotation_id)) AS annotation_id,
    arg_min(name, (dur_ns, -annotation_id)) AS annotation
FROM candidates
JOIN work USING (run, rank, pid, tid, place)
WHERE end_ns > from_ns
GROUP BY run, rank, event_id;
