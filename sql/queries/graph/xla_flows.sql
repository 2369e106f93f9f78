-- Where XLA hands work from one thread to another. An id that several starts share tells nothing.
WITH ends AS MATERIALIZED (
    SELECT flow_id, ph, ts_ns, (hash(pid, tid) >> 1)::BIGINT AS thread FROM flows WHERE cat = 'xla'
),
starts AS (
    SELECT flow_id, min(thread) AS from_thread, min(ts_ns) AS from_ns FROM ends WHERE ph = 's'
    GROUP BY flow_id HAVING count(*) = 1
)
SELECT flow_id AS name, from_thread, from_ns, thread AS to_thread, ts_ns AS to_ns
FROM ends JOIN starts USING (flow_id)
WHERE ph <> 's' AND ts_ns BETWEEN greatest(from_ns, $from_ns) AND $to_ns
