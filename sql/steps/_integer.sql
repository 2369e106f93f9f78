-- Digits as a BIGINT, or NULL. Through a decimal, Spark reads them as DuckDB does.
CREATE OR REPLACE MACRO _integer(text) AS try_cast(try_cast(text AS DECIMAL(19, 0)) AS BIGINT);
