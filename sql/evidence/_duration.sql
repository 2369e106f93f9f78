-- Nanoseconds as people read them, for evidence.
CREATE OR REPLACE MACRO _duration(ns) AS
CASE
    WHEN ns >= 999.5e6 THEN _three_digits(ns / 1e9) || ' s'
    WHEN ns >= 999.5e3 THEN _three_digits(ns / 1e6) || ' ms'
    ELSE _three_digits(ns / 1e3) || ' us'
END;
