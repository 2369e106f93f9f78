-- Device events with their category. The rules run once for each name, not for each event.
CREATE OR REPLACE VIEW _categorized AS
WITH names AS NOT MATERIALIZED (
    SELECT
        run, rank, symbol_id, own_kernel_category(name) AS own,
        kernel_category(readable) AS category
    FROM (SELECT run, rank, symbol_id, name, coalesce(demangled, name) AS readable FROM symbols)
),
judged AS (
    SELECT
        work.*,
        coalesce(
            by_name.own, _xla_category(work.hlo_category), by_name.category, by_op.category
        ) AS found
    FROM _device_events AS work
    LEFT JOIN names AS by_name
        ON by_name.run = work.run AND by_name.rank = work.rank AND by_name.symbol_id = work.symbol_id
    LEFT JOIN (FROM events WHERE kind = 'runtime') AS launch
        ON launch.run = work.run AND launch.rank = work.rank AND launch.event_id = work.launch_id
    LEFT JOIN (FROM events WHERE kind = 'op' AND descendants > 0) AS op
        ON op.run = work.run AND op.rank = work.rank AND op.event_id = launch.parent_id
    LEFT JOIN names AS by_op
        ON by_op.run = work.run AND by_op.rank = work.rank AND by_op.symbol_id = op.symbol_id
)
SELECT
    run, rank, event_id, device, stream, kind, class, name, ts_ns, dur_ns, launch_id, step, bytes,
    CASE
        WHEN class = 'communication' THEN 'communication'
        WHEN class = 'memory' OR kind <> 'kernel' THEN 'copy'
        -- Only the class may say so, or the two could disagree.
        WHEN found <> 'communication' THEN found
        ELSE 'other'
    END AS category
FROM judged;
