-- Each measurement of CUPTI's range profiler, with the ops around its launch.
SELECT event_id, launch_id, args, op_stack
FROM counter_launches LEFT JOIN args USING (event_id)
LEFT JOIN (
    SELECT launch_id, list(op ORDER BY depth) AS op_stack
    FROM op_launches WHERE kind = 'op' GROUP BY ALL
) USING (launch_id)
ORDER BY event_id
