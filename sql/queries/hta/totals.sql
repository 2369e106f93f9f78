-- Calls and time by name or short name. A trace with no steps counts as one.
SELECT
    if($key = 'name', name, short_name) AS key, sum(calls)::BIGINT AS counts,
    sum(total_ns)::BIGINT AS total_ns
FROM step_calls
WHERE list_contains($ranks, rank) AND list_contains($sides, on_device)
    AND (len($steps::BIGINT[]) = 0 OR list_contains($steps::BIGINT[], step))
GROUP BY ALL
