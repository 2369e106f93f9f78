-- The calls with the text $1 in their name. A call's label is that of its counterparts on other
-- ranks.
SELECT event_id, ts_ns, ts_ns + dur_ns,
    hash(name, step, row_number() OVER (PARTITION BY name, step ORDER BY ts_ns, depth)) AS label
FROM events
-- JAX's steps have names of the user's choosing, and answer to PyTorch's too.
WHERE (contains(name, $1) OR contains('ProfilerStep#' || marks_step, $1))
    AND tree_index IS NOT NULL
    -- Step 1 is not step 10.
    AND (NOT regexp_matches($1, 'Step#[0-9]+$')
        OR ends_with(coalesce('ProfilerStep#' || marks_step, name), $1))
ORDER BY ts_ns, dur_ns DESC, event_id
