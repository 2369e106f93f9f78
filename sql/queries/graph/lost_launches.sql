-- How many launches from $1 until $2 lack their device events, if any of them is surely lost.
SELECT if(bool_or(is_lost), count(*), 0)
FROM _launch_calls JOIN ranks USING (run, rank)
WHERE is_empty AND ts_ns >= $1 AND ts_ns < $2
    -- A capture that stops at a set time leaves its last launches in the queue of a busy device.
    AND NOT coalesce(
        profiler IS NOT NULL AND first_step IS NULL AND until_ns IS NULL AND $1 <= start_ns
        AND ranks.end_ns - since_ns < (ranks.end_ns - start_ns) / 50, false)
