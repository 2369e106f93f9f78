-- Which classes of work run together, over all of a rank's devices. One row per mix that occurs.
-- The mix of none is idle time, so the rows sum to the time from the first event to the last.
--
-- has_compute        BOOLEAN  Whether a compute kernel is running.
-- has_communication  BOOLEAN  Whether a communication kernel is running.
-- has_memory         BOOLEAN  Whether a copy or memset is running.
-- total_ns           BIGINT   Time with exactly this mix.
--
-- @needs: device
-- @order: total_ns DESC, has_compute, has_communication, has_memory
CREATE OR REPLACE VIEW class_overlap AS
WITH changes AS (
    SELECT run, rank, class, unnest([ts_ns, ts_ns + dur_ns]) AS at_ns, unnest([1, -1]) AS change
    FROM _device_events
),
mixes AS (
    SELECT
        run, rank,
        sum(if(class = 'compute', change, 0)) OVER so_far > 0 AS has_compute,
        sum(if(class = 'communication', change, 0)) OVER so_far > 0 AS has_communication,
        sum(if(class = 'memory', change, 0)) OVER so_far > 0 AS has_memory,
        lead(at_ns) OVER so_far - at_ns AS held_ns
    FROM changes
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY at_ns ROWS UNBOUNDED PRECEDING)
)
SELECT run, rank, has_compute, has_communication, has_memory, sum(held_ns)::BIGINT AS total_ns
FROM mixes
WHERE held_ns > 0
GROUP BY ALL;
