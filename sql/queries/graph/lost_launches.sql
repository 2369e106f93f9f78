-- How many launches from $1 until $2 lack their device events, if any of them is surely lost.
SELECT if(bool_or(is_lost), count(*), 0) FROM _launch_calls WHERE is_empty AND ts_ns >= $1 AND ts_ns < $2
