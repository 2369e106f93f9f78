"""Views written as Parquet, for tools that cannot see those of DuckDB."""
