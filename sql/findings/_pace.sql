-- A rank's typical step, and how many such steps its trace lasts. Dividing by that turns a total
-- into a cost a step, also where a trace begins or ends inside one. With no steps it is 1.
-- What only launched work can cost is divided by the marked steps, as earlier work is not in it.
--
-- @partial: views across ranks read this in place of the events
CREATE OR REPLACE VIEW _pace AS
SELECT
    run, rank,
    -- Where the host runs ahead, its own steps are shorter than the device's.
    coalesce(greatest(median(steps.dur_ns), median(span_ns)), max(end_ns - start_ns)) AS step_ns,
    greatest(max(end_ns - start_ns) / nullif(step_ns, 0), 1) AS periods,
    greatest(count(step), 1) AS step_count
FROM ranks
LEFT JOIN steps USING (run, rank)
GROUP BY run, rank;
