-- A pid, tid or id as JSON: a number if that reads back as the same text, or else a string.
CREATE OR REPLACE MACRO _json_id(id) AS
CASE WHEN try_cast(id AS BIGINT)::VARCHAR = id THEN id ELSE to_json(id)::VARCHAR END;
