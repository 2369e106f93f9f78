-- Device events with their category. The rules run once for each name, not for each event.
CREATE OR REPLACE VIEW _categorized AS
WITH names AS NOT MATERIALIZED (
    SELECT
        run, rank, symbol_id, own_kernel_category(name) AS own,
        kernel_category(readable, words) AS category
    FROM (
        SELECT
            run, rank, symbol_id, name, coalesce(demangled, name) AS readable,
            _name_words(coalesce(demangled, name)) AS words
        FROM symbols
    )
),
-- Few names say nothing, so only their launches are followed to the op.
by_op AS (
    SELECT launch.run, launch.rank, launch.event_id AS launch_id, min(names.category) AS category
    FROM (
        SELECT run, rank, launch_id
        FROM (FROM events WHERE kind = 'kernel')
        JOIN (FROM names WHERE category IS NULL) USING (run, rank, symbol_id)
        GROUP BY run, rank, launch_id
    ) AS vague
    JOIN events AS launch
        ON launch.run = vague.run AND launch.rank = vague.rank AND launch.event_id = vague.launch_id
    JOIN (FROM events WHERE kind = 'op') AS op
        ON op.run = launch.run AND op.rank = launch.rank AND op.event_id = launch.parent_id
    JOIN names ON names.run = op.run AND names.rank = op.rank AND names.symbol_id = op.symbol_id
    GROUP BY launch.run, launch.rank, launch.event_id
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
    LEFT JOIN by_op
        ON by_op.run = work.run AND by_op.rank = work.rank AND by_op.launch_id = work.launch_id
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
