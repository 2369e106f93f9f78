-- The category of each device event.
SELECT rank, event_id, category AS label FROM _categorized
