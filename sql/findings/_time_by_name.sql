-- The time under each name, in a step that has it.
CREATE OR REPLACE VIEW _time_by_name AS
SELECT run, rank, name, sum(dur_ns) / greatest(count(DISTINCT step), 1) AS own_ns
FROM events
WHERE step IS NOT NULL
GROUP BY run, rank, name;
