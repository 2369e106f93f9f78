-- The part of all devices' communication that compute hides.
SELECT 100 * sum(overlapped_ns) / nullif(sum(communication_ns), 0) AS pct FROM comm_overlap
