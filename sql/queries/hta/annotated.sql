-- Device events with their launch and annotation.
SELECT event_id, coalesce(launch_id, -1) AS index_correlation, annotation
FROM _device_events LEFT JOIN kernel_annotations USING (event_id) ORDER BY event_id
