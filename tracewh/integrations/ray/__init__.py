"""Run the work of each rank as a task on a Ray cluster."""
