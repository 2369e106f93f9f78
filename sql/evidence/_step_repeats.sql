-- How many steps have each number. What is summed by number is divided by that, to be for one step.
CREATE OR REPLACE VIEW _step_repeats AS
SELECT run, rank, step, count(*) AS repeats FROM _step_marks GROUP BY ALL;
