-- The time that each kernel or host op takes in a typical step. Whatever only waits is left out.
-- With no steps, the whole trace counts as one.
CREATE OR REPLACE VIEW _typical_work AS
WITH work AS (
    SELECT run, rank, name, step, sum(time_ns) AS step_ns
    FROM (
        SELECT run, rank, kind, name, hlo_category, step, sum(coalesce(self_ns, dur_ns)) AS time_ns
        FROM events
        WHERE ts_ns IS NOT NULL AND marks_step IS NULL AND collective_op_id IS NULL
        GROUP BY ALL
    )
    WHERE CASE
        WHEN _is_device_work(kind)
            THEN kernel_class(kind, _class_name(name, hlo_category)) <> 'communication'
        WHEN kind = 'runtime' THEN name IS NOT NULL AND coalesce(blocking_call(name) = 'free', true)
        ELSE kind IN ('op', 'annotation')
            AND NOT _is_engine_mark(name)
            AND NOT (_is_host_collective(name) OR regexp_matches(name, '^(c10d::|record_param_comms)'))
    END
    GROUP BY run, rank, name, step
)
SELECT
    run, rank, name,
    -- The median passes over a one-off, unless the name is missing from most steps.
    if(2 * count(*) > step_count, median(step_ns), sum(step_ns) / step_count) AS step_ns
FROM work
JOIN _step_counts USING (run, rank)
WHERE step IS NOT NULL OR step_count = 0
GROUP BY run, rank, name, step_count;
