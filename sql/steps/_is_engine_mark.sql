-- Whether a name is a serving engine's mark of a pass, which spells out its batch.
CREATE OR REPLACE MACRO _is_engine_mark(name) AS
CASE
    WHEN starts_with(name, 'execute_') THEN regexp_matches(name, '^execute_(?:[0-9]+_)?(?:context|new)_[0-9]')
    WHEN starts_with(name, 'step[') THEN contains(name, ' bs=')
    ELSE coalesce(starts_with(name, '[Executor] _forward_step'), false)
END;
