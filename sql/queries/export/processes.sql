-- The processes that are written, with their names. Python fills in the conditions.
WITH pids AS (
    SELECT rank, pid FROM events WHERE ({events}) UNION SELECT rank, pid FROM flows WHERE ({flows})
    UNION SELECT rank, pid FROM frames WHERE ({frames}) UNION SELECT rank, pid FROM added
),
names AS (
    SELECT rank, pid, arg_max(json_extract_string(args, '$.name'), event_id) AS name
    FROM events JOIN args USING (rank, event_id)
    WHERE kind = 'metadata' AND name = 'process_name'
    GROUP BY rank, pid
)
SELECT rank, pid, name FROM pids JOIN clocks USING (rank) LEFT JOIN names USING (rank, pid)
WHERE pid IS NOT NULL
ORDER BY place, try_cast(pid AS BIGINT), pid
