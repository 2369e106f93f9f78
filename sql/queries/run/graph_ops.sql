-- The part of the device time that graphs replay with nothing known of its ops.
SELECT
    100 * sum(work.dur_ns) FILTER (_is_graph_launch(launch_name) AND op_info IS NULL)
    / nullif(sum(work.dur_ns), 0) AS unknown_pct
FROM _launched AS work LEFT JOIN _stated_work USING (run, rank, event_id)
