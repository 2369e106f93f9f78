-- The host's time in the ops that start collectives in a rank's focus, and their commonest caller.
CREATE OR REPLACE VIEW _focus_collective_ops AS
WITH ops AS (
    SELECT run, rank, ts_ns, dur_ns, parent_id
    FROM (FROM events WHERE kind IN ('op', 'annotation') AND tree_index IS NOT NULL) AS op
    JOIN _focus AS focus USING (run, rank)
    WHERE _in_focus(focus, op.step, ts_ns) AND NOT name ^@ 'gloo:' AND (
        regexp_matches(name, '^(?:_?c10d(?:_functional)?::|record_param_comms)') OR _is_host_collective(name)
    )
    QUALIFY tree_index > coalesce(max(tree_index + descendants) OVER (
        PARTITION BY run, rank ORDER BY tree_index ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), -1)
)
SELECT
    run, rank, sum(dur_ns)::BIGINT AS host_ns, _commonest(caller) AS caller,
    list({from_ns: ts_ns, to_ns: ts_ns + dur_ns}) AS spans
FROM ops
LEFT JOIN (
    SELECT run, rank, event_id AS parent_id, name AS caller FROM events
    WHERE descendants > 0 AND marks_step IS NULL
) AS callers USING (run, rank, parent_id)
GROUP BY run, rank;
