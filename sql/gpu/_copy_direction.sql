-- A copy's direction, as in `HtoD`, from its name; NULL if that does not say. Intel calls the host's
-- pageable memory M, and shared memory S.
CREATE OR REPLACE MACRO _copy_direction(name) AS
nullif(replace(replace(regexp_extract(name, '[HDPAMS](?:to|2)[HDPAMS]\b'), '2', 'to'), 'M', 'H'), '');
