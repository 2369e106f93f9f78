-- The ends of flows whose id had an earlier use, which Perfetto refuses, and which use is theirs.
SELECT rank, event_id, (sum((ph = 's')::INTEGER) OVER (
    PARTITION BY rank, cat, name, flow_id ORDER BY ts_ns, ph <> 's', event_id
))::BIGINT AS turn
FROM flows
SEMI JOIN (
    SELECT rank, cat, name, flow_id FROM flows WHERE ph = 's' GROUP BY ALL HAVING count(*) > 1
) USING (rank, cat, name, flow_id)
QUALIFY turn > 1
