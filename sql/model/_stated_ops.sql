-- The ops in each distinct `op_info`, with the device time of the events that have it. `height` is
-- 0 for the innermost. Of the events of one call, only the first counts as a call.
CREATE OR REPLACE VIEW _stated_ops AS
WITH totals AS (
    SELECT run, rank, op_info, count(*) AS kernels, sum(dur_ns)::BIGINT AS gpu_ns
    FROM _stated_work
    GROUP BY run, rank, op_info
),
ops AS (SELECT *, unnest(from_json(op_info ->> 'ops', '["JSON"]')) AS op FROM totals)
SELECT
    run, rank, op_info, (op ->> 'height')::DOUBLE::BIGINT AS height, op ->> 'name' AS name,
    op ->> 'input_dims' AS input_dims, op ->> 'input_types' AS input_types, op ->> 'args' AS args,
    (op ->> 'is_first') = 'true' AS is_first, if((op ->> 'is_first') = 'true', kernels, 0) AS calls,
    if((op ->> 'height') = '0', gpu_ns, 0) AS gpu_self_ns, gpu_ns AS gpu_total_ns
FROM ops;
