-- How much work a rank has in each steady step: its devices' time outside communication, its ops'
-- own time, and the `elements` that enter its main ops, with the `shape` that enters the first.
--
-- @keep: stragglers and pipeline stages are both compared by it
CREATE OR REPLACE VIEW _step_loads AS
WITH totals AS (
    SELECT
        run, rank, step, kind, name, hlo_category, min(ts_ns) AS first_ns, count(*) AS calls,
        sum(coalesce(self_ns, dur_ns)) AS time_ns,
        if(regexp_matches(name, '^aten::(?:linear|matmul|bmm|convolution|embedding|scaled_dot_product_attention)$'),
            input_dims, NULL) AS dims
    FROM events
    WHERE step IS NOT NULL AND collective_op_id IS NULL AND (kind = 'op' OR _is_device_work(kind))
    GROUP BY ALL
),
loads AS (
    SELECT
        run, rank, step,
        sum(time_ns) FILTER (
            kind <> 'op' AND kernel_class(kind, _class_name(name, hlo_category)) <> 'communication'
        )::BIGINT AS device_ns,
        sum(time_ns) FILTER (name ^@ 'aten::')::BIGINT AS op_ns,
        sum(calls * _volume(shape)) AS elements, arg_min(shape, first_ns) AS shape
    FROM (SELECT *, try(dims ->> if(name = 'aten::embedding', '$[1]', '$[0]')) AS shape FROM totals)
    GROUP BY run, rank, step
)
SELECT run, rank, step, period_ns, device_ns, op_ns, elements, replace(shape, ',', ', ').replace('  ', ' ') AS shape
FROM (SELECT run, rank, step, min(period_ns) AS period_ns FROM _steady_steps GROUP BY ALL) AS steady
LEFT JOIN loads USING (run, rank, step);
