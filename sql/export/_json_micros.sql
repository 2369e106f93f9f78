-- Nanoseconds as a JSON number of microseconds. A double would lose the last digits.
CREATE OR REPLACE MACRO _json_micros(ns) AS (ns::DECIMAL(19, 0) * 0.001)::VARCHAR;
