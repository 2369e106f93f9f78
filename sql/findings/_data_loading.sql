-- The device waits while the loader fetches a batch.
CREATE OR REPLACE VIEW _data_loading AS
SELECT
    run, rank, 'data_loading' AS finding, stalled_ns AS total_ns,
    format('{} took {} in {:,} call(s), with no device work running for {:.0f}% of it.',
        name, _duration(loader.total_ns), calls, 100 * stalled_ns / loader.total_ns) AS evidence,
    if(contains(name, 'SingleProcess'),
        'Load in the background: DataLoader(num_workers=4 or more, pin_memory=True, '
        || 'persistent_workers=True).',
        'Raise num_workers and prefetch_factor, or make a sample cheaper: decode and cache it '
        || 'ahead of time, or augment on the GPU.') AS advice,
    'instant loading' AS what_if, '^enumerate\(Data' AS pattern, 0.0 AS factor
FROM _loader_stalls AS loader
WHERE stalled_ns > 0;
