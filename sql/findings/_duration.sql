-- Nanoseconds as people read them, for evidence.
CREATE OR REPLACE MACRO _duration(ns) AS
CASE
    WHEN ns >= 1e9 THEN format('{:.2f} s', ns / 1e9)
    WHEN ns >= 1e6 THEN format('{:.2f} ms', ns / 1e6)
    ELSE format('{:.1f} us', ns / 1e3)
END;
