-- The mean device's time from $start to $end by what runs, with no instant counted twice. Compute
-- hides communication, and both hide copies. Of two kernels, the one that ends later counts.
WITH work AS (
    SELECT device, class, category, greatest(ts_ns, $start) AS ts_ns, least(ts_ns + dur_ns, $end) AS end_ns
    FROM _categorized
    WHERE ts_ns < $end AND ts_ns + dur_ns > $start
),
edges AS (
    SELECT device, class, unnest([ts_ns, end_ns]) AS at_ns, {end_ns: end_ns, category: category} AS running
    FROM work
),
slices AS (
    SELECT
        lead(at_ns) OVER so_far - at_ns AS dur_ns,
        list_filter([
            max(if(class = 'compute', running, NULL)) OVER so_far,
            max(if(class = 'communication', running, NULL)) OVER so_far, max(running) OVER so_far
        ], lambda latest: latest.end_ns > at_ns)[1].category AS category
    FROM edges
    WINDOW so_far AS (PARTITION BY device ORDER BY at_ns ROWS UNBOUNDED PRECEDING)
)
SELECT category, sum(dur_ns) / (SELECT count(DISTINCT device) FROM work) AS total_ns
FROM slices
WHERE category IS NOT NULL AND dur_ns > 0
GROUP BY category
ORDER BY total_ns DESC, category
