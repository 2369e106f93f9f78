-- Whether a communication kernel moves no data, as those between symmetric memory's copies.
CREATE OR REPLACE MACRO _is_signal(name) AS regexp_matches(name, '(?:barrier|_signal)_kernel');
