-- The long syncs before a rank's first device event, which can only have waited for earlier work.
CREATE OR REPLACE VIEW _opening_syncs AS
SELECT run, rank, min(ts_ns) AS from_ns, max(ts_ns + dur_ns) AS until_ns, sum(dur_ns)::BIGINT AS waited_ns
FROM events
JOIN (SELECT run, rank, min(ts_ns) AS first_ns FROM events WHERE _is_device_work(kind) GROUP BY run, rank)
    AS work USING (run, rank)
WHERE kind = 'runtime' AND dur_ns > 1000000 AND ts_ns + dur_ns <= first_ns AND _is_sync(name)
GROUP BY run, rank;
