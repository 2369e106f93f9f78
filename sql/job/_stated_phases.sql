-- The phases that work states for itself, where one call runs a whole program or graph: device
-- events, or XLA's ops on a CPU. With no backward pass in the step, `forward` may only mean that the
-- names were lost, so it is left to `phase_breakdown` to judge.
CREATE OR REPLACE VIEW _stated_phases AS
SELECT run, rank, step, event_id, kind, ts_ns, dur_ns, op_info ->> 'phase' AS phase
FROM events
WHERE op_info IS NOT NULL AND dur_ns IS NOT NULL AND phase IN ('forward', 'backward', 'recompute')
QUALIFY bool_or(phase <> 'forward') OVER (
    PARTITION BY run, rank, step ORDER BY event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
);
