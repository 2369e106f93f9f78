-- What one rank was recorded with, and the shapes of its products in a $step.
SELECT
    header, profiler, world_size,
    EXISTS (FROM frames) OR skip_debug AS stacks,
    EXISTS (FROM events WHERE input_dims IS NOT NULL) AS shapes,
    EXISTS (FROM events WHERE kind = 'memory') AS memory,
    (
        SELECT list({op: name, dims: input_dims} ORDER BY first_ns)
        FROM (
            SELECT name, input_dims, min(ts_ns) AS first_ns FROM events
            WHERE ($step IS NULL OR step = $step) AND input_dims IS NOT NULL
                AND name IN ('aten::embedding', 'aten::linear', 'aten::conv2d', 'aten::mm', 'aten::addmm', 'aten::bmm')
            GROUP BY ALL
        )
    ) AS inputs
FROM ranks
