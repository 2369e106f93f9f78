-- Copies to or from pageable memory go through a staging buffer, and block the host.
CREATE OR REPLACE VIEW _pageable_copy AS
SELECT
    run, rank, 'pageable_copy' AS finding, sum(dur_ns) AS total_ns,
    format('{:,} copies took {}, the longest a {}', count(*), _duration(total_ns), arg_max(name, dur_ns))
    || coalesce(format('; {:.1f} GB/s overall', sum(bytes) / nullif(total_ns, 0)), '') || '.' AS evidence,
    'Pin the host memory and copy in the background: DataLoader(pin_memory=True), and '
    || '.to(device, non_blocking=True).' AS advice,
    'hiding those copies' AS what_if, '^Memcpy(?:.*Pageable| M2D| D2M)' AS pattern, 0.0 AS factor
FROM _device_events
WHERE kind = 'memcpy' AND regexp_matches(name, 'Pageable|^Memcpy (?:M2D|D2M)')
GROUP BY run, rank;
