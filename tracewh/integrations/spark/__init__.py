"""The tables and views as a Spark SQL script, translated from sql/ by sqlglot."""
