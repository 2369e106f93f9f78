-- What a diff by name puts in place of events' names: nothing.
SELECT NULL::INTEGER AS rank, NULL::BIGINT AS event_id, NULL::VARCHAR AS label WHERE false
