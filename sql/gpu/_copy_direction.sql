-- A copy's direction, as in `HtoD`, from its name; NULL if that does not say.
CREATE OR REPLACE MACRO _copy_direction(name) AS
nullif(replace(regexp_extract(name, '[HDPA](?:to|2)[HDPA]\b'), '2', 'to'), '');
