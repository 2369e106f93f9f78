-- Each run's summary, with where its typical step is.
SELECT run_summary.*, typical.rank, typical.step
FROM run_summary LEFT JOIN (FROM _run_steps WHERE is_main) AS typical USING (run)
