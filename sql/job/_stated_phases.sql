-- The phases that device events state for themselves, where one call runs a whole program or graph.
-- With no backward pass in the step, `forward` may only mean that the names were lost, so it is left
-- to `phase_breakdown` to judge.
CREATE OR REPLACE VIEW _stated_phases AS
SELECT run, rank, step, event_id, phase
FROM _stated_work
WHERE phase IN ('forward', 'backward', 'recompute')
QUALIFY bool_or(phase <> 'forward') OVER (
    PARTITION BY run, rank, step ORDER BY event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
);
