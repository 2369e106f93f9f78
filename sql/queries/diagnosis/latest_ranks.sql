-- The ranks that have a $step, those that wait least in it first, each with those that it sends to or
-- receives from. With NULL, the whole trace counts.
SELECT rank, list_sort(list_distinct(flatten(list([other.rank FOR other IN partners])))) AS partners
FROM ranks
LEFT JOIN (FROM _matched_collectives WHERE $step IS NULL OR step = $step) AS matched USING (run, rank)
WHERE $step IS NULL OR rank IN (SELECT rank FROM _step_periods WHERE step = $step)
GROUP BY rank
ORDER BY sum(dur_ns - transfer_ns) FILTER (has_wait) NULLS LAST, rank
