-- A rank's typical step, and how many such steps its trace lasts. Dividing by that turns a total
-- into a cost per step, also where a trace begins or ends inside one. With no steps it is 1.
-- What only launched work can cost is divided by the marked steps, as earlier work is not in it.
--
-- @scope: run
CREATE OR REPLACE VIEW _pace AS
SELECT
    run, rank,
    -- Where the host runs ahead, its own steps are shorter than the device's.
    coalesce(greatest(typical.step_ns, span_ns), end_ns - start_ns) AS step_ns,
    greatest((end_ns - start_ns) / nullif(greatest(typical.step_ns, span_ns), 0), 1) AS periods,
    coalesce(marks, 1) AS step_count
FROM ranks
LEFT JOIN _typical_step AS typical USING (run, rank)
LEFT JOIN (SELECT run, rank, median(span_ns) AS span_ns FROM steps GROUP BY ALL) USING (run, rank);
