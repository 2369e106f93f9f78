-- What each of the shallowest ops with $name in its name launches, if that is $least events or
-- more.
-- Autograd's threads work for the call of backward, so their ops are deeper than they look.
WITH backward_threads AS (
    SELECT pid, tid, (
        SELECT coalesce(
            min(depth) FILTER (name = '## backward ##'),
            min(depth) FILTER (marks_step NOTNULL)
        ) + 1 FROM events
    ) AS below
    FROM events WHERE kind IN ('op', 'annotation') GROUP BY pid, tid
    HAVING bool_or(name ^@ 'autograd::') AND count(marks_step) = 0
),
named AS MATERIALIZED (
    SELECT event_id AS op_id, depth + coalesce(below, 0) AS level
    FROM events LEFT JOIN backward_threads USING (pid, tid)
    WHERE kind IN ('op', 'annotation') AND contains(name, $name)
)
SELECT
    op_id, op || '|' || string_agg(name, '|' ORDER BY ts_ns, event_id) AS pattern,
    sum(dur_ns)::BIGINT AS gpu_ns, op_dur_ns
FROM op_launches JOIN named USING (op_id) JOIN _device_events USING (launch_id)
WHERE level = (SELECT min(level) FROM named)
GROUP BY op_id, op, op_dur_ns
HAVING count(*) >= $least
