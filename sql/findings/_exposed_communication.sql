-- Communication runs with no compute beside it.
CREATE OR REPLACE VIEW _exposed_communication AS
WITH longest AS (
    SELECT run, rank, arg_max(name, taken_ns) AS name
    FROM (
        SELECT run, rank, name, sum(dur_ns) AS taken_ns
        FROM _device_events WHERE class = 'communication' GROUP BY ALL
    )
    GROUP BY run, rank
)
SELECT
    run, rank, 'exposed_communication' AS finding,
    max(communication_ns - overlapped_ns) AS total_ns,
    format('Compute hides {:.0f}% of {} of communication, most of it {}.',
        100 * sum(overlapped_ns) / sum(communication_ns), _duration(sum(communication_ns)),
        _brief(name)) AS evidence,
    'Overlap more or send less: tune DDP''s bucket_cap_mb or FSDP''s prefetch, accumulate gradients '
    || 'under no_sync(), or reduce in bf16. `tracewh show collective_summary` tells waiting from '
    || 'transfer.' AS advice,
    'halving its top kernel' AS what_if,
    '^' || regexp_escape(name) || '$' AS pattern, 0.5 AS factor
FROM comm_overlap
JOIN longest USING (run, rank)
GROUP BY run, rank, name;
