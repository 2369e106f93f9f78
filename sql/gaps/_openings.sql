-- How each rank's device work began: that of its first step, or with no steps, all of it.
CREATE OR REPLACE VIEW _openings AS
FROM _lead_ins QUALIFY row_number() OVER (PARTITION BY run, rank ORDER BY step IS NULL, first_ns) = 1;
