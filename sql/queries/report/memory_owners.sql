-- Who holds the memory at its peak.
SELECT if(device_type = 'cpu', 'host', concat(device_type, ':', device)) AS place,
    coalesce(outer_op, CASE origin WHEN 'before_trace' THEN '(before the trace)'
        WHEN 'traced' THEN '(in no op)' ELSE '(unknown)' END) AS owner,
    module, phase, sum(blocks)::BIGINT AS blocks, sum(bytes)::BIGINT AS bytes, sum(pct) AS pct
FROM memory_at_peak WHERE $here
GROUP BY place, owner, module, phase
ORDER BY place = 'host', bytes DESC, owner, module, phase
