-- Bytes as people read them, for evidence.
CREATE OR REPLACE MACRO _size(bytes) AS
CASE
    WHEN bytes >= 999.5e6 THEN _three_digits(bytes / 1e9) || ' GB'
    WHEN bytes >= 999.5e3 THEN _three_digits(bytes / 1e6) || ' MB'
    WHEN bytes >= 1000 THEN _three_digits(bytes / 1e3) || ' kB'
    ELSE bytes::BIGINT || ' B'
END;
