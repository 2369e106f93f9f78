-- How many steps each rank has.
CREATE OR REPLACE VIEW _step_counts AS
SELECT run, rank, count(step) AS step_count FROM ranks LEFT JOIN _step_marks USING (run, rank)
GROUP BY run, rank;
