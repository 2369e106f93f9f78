"""Links that the profiler broke. A trace without the fault pays only for a quick test."""
