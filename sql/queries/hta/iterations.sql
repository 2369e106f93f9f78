-- The steps of the ranks $1 that HTA knows: only the profiler's.
SELECT DISTINCT step FROM _step_marks WHERE source = 'profiler' AND list_contains($1, rank) ORDER BY step
