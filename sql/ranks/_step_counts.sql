-- How many steps are marked, for each rank that has events.
CREATE OR REPLACE VIEW _step_counts AS
SELECT run, rank, count(marks_step) AS step_count FROM events GROUP BY run, rank;
