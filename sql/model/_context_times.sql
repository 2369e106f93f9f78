-- Host and device time by phase, module and source line. Device work counts with its launch, unless
-- it states its own context, or has no launch. So the rows add up to all host and device time.
--
-- @keep: the breakdowns by module and by line share it
CREATE OR REPLACE VIEW _context_times AS
WITH work AS NOT MATERIALIZED (
    SELECT
        run, rank, if(launch_ts_ns IS NULL, NULL, work.launch_id) AS event_id,
        if(op_info IS NULL, NULL, {phase: phase, module: module, source_line: source_line}) AS stated,
        1 AS kernels, work.dur_ns
    FROM _launched AS work LEFT JOIN _stated_work USING (run, rank, event_id)
    UNION ALL
    -- The launch's own time needs a row that states nothing.
    SELECT run, rank, launch_id, NULL, 0, 0 FROM _stated_work WHERE launch_id IS NOT NULL
),
launched AS NOT MATERIALIZED (
    SELECT run, rank, event_id, stated, sum(kernels)::BIGINT AS kernels, sum(dur_ns)::BIGINT AS gpu_ns
    FROM work
    GROUP BY ALL
),
times AS (
    SELECT
        run, rank, coalesce(stated.phase, phase) AS phase, coalesce(stated.module, module) AS module,
        coalesce(stated.source_line, source_line) AS source_line, kind = 'op' AS is_op,
        if(stated IS NULL, self_ns, 0) AS self_ns,
        coalesce(kernels, 0) AS kernels, coalesce(gpu_ns, 0) AS gpu_ns
    FROM op_context
    LEFT JOIN launched USING (run, rank, event_id)
    UNION ALL
    SELECT
        run, rank, coalesce(stated.phase, 'no_launch'), stated.module, stated.source_line, false, 0,
        kernels, gpu_ns
    FROM launched
    WHERE event_id IS NULL
)
SELECT
    run, rank, phase, module, source_line, count(*) FILTER (is_op) AS ops, sum(self_ns)::BIGINT AS self_ns,
    sum(kernels)::BIGINT AS kernels, sum(gpu_ns)::BIGINT AS gpu_ns
FROM times
GROUP BY ALL;
