-- A rank's typical step, and how many such steps its trace lasts. Dividing by that turns a total
-- into a cost per step, also where a trace begins or ends inside one. With no steps it is 1.
-- What only launched work can cost is divided by the marked steps, as earlier work is not in it.
CREATE OR REPLACE VIEW _pace AS
SELECT
    run, rank, coalesce(typical.step_ns, end_ns - start_ns) AS step_ns,
    greatest((end_ns - start_ns) / nullif(typical.step_ns, 0), 1) AS periods,
    greatest(step_count, 1) AS step_count
FROM ranks
JOIN _step_counts USING (run, rank)
LEFT JOIN (SELECT run, rank, step_ns FROM _typical_step) AS typical USING (run, rank);
