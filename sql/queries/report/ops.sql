-- Host and device time by op, with all steps as one.
SELECT * FROM (
    SELECT regexp_replace(name, '^ProfilerStep#[0-9]+$', 'ProfilerStep') AS name, kind,
        sum(calls)::BIGINT AS calls, sum(self_ns)::BIGINT AS self_ns,
        sum(total_ns)::BIGINT AS total_ns, sum(gpu_self_ns)::BIGINT AS gpu_self_ns,
        sum(gpu_total_ns)::BIGINT AS gpu_total_ns
    FROM op_breakdown WHERE $here
    GROUP BY 1, 2
) ORDER BY greatest(self_ns, gpu_self_ns) DESC, name
