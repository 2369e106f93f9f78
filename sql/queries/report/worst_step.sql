-- The steady step that loses most to a $cause. For one that is no stall of the host, the slowest.
SELECT step
FROM _steady_steps LEFT JOIN (FROM _step_stalls WHERE cause = $cause) USING (run, rank, step)
ORDER BY stalled_ns DESC NULLS LAST, period_ns DESC, step
LIMIT 1
