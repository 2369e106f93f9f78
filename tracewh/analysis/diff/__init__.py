"""Compare two runs: SQL aggregates, and Python tells a change from noise."""
