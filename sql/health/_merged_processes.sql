-- Ranks whose file holds several processes that mark steps or launch kernels. A data loader's
-- workers do neither.
CREATE OR REPLACE VIEW _merged_processes AS
WITH on_devices AS (
    SELECT
        run, rank, count(DISTINCT device) AS devices,
        count(*) FILTER (launch_id IS NULL) AS unlaunched
    FROM events
    WHERE _is_device_work(kind)
    GROUP BY run, rank
),
hosts AS (
    SELECT
        run, rank,
        greatest(
            count(DISTINCT pid) FILTER (marks_step IS NOT NULL),
            count(DISTINCT pid) FILTER (kind = 'runtime')
        ) AS processes
    FROM events
    WHERE marks_step IS NOT NULL
        OR kind = 'runtime' AND regexp_matches(name, 'Launch\w*Kernel|KernelLaunch|GraphLaunch')
    GROUP BY run, rank
)
SELECT
    run, rank, 'merged_processes' AS problem,
    if(devices < processes, 'error', 'warning') AS severity, processes::BIGINT AS events,
    format('The file merges {:,} processes, and counts as one rank. ', processes)
    || 'Totals and steps cover them all, a step lasts until the last has finished it, and '
    || 'collectives are not matched between them, so waits and stragglers are unseen. '
    || if(devices < processes,
        'Several call their GPU by the same number, so its busy and idle time, its streams and '
        || 'the critical path mix different GPUs. ', '')
    || if(unlaunched > 0,
        format('{:,} device event(s) could not be tied to a launch of their own process. ', unlaunched), '')
    || 'Ingest the files that were merged, one per process (in SGLang, leave merge_profiles off).'
    AS message
FROM hosts
LEFT JOIN on_devices USING (run, rank)
WHERE processes > 1;
