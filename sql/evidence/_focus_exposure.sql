-- The communication events in a rank's focus, each with its time in which the device computes nothing.
-- Where several run at once, that time goes to the one that ends last.
CREATE OR REPLACE VIEW _focus_exposure AS
WITH edges AS (
    SELECT
        run, rank, device, class, unnest([ts_ns, ts_ns + dur_ns]) AS at_ns,
        {end_ns: ts_ns + dur_ns, event_id: event_id, label: label} AS work
    FROM _focus_work
    WHERE class IN ('compute', 'communication')
),
slices AS (
    SELECT
        run, rank, device, at_ns, lead(at_ns) OVER so_far - at_ns AS dur_ns,
        max(if(class = 'compute', work.end_ns, 0)) OVER so_far AS computed_ns,
        max(if(class = 'communication', work, NULL)) OVER so_far AS latest,
        if(class = 'communication', work, NULL) AS own
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank, device ORDER BY at_ns ROWS UNBOUNDED PRECEDING)
),
shares AS (
    SELECT run, rank, device, latest AS work, dur_ns FROM slices
    WHERE at_ns >= computed_ns AND at_ns < latest.end_ns
    UNION ALL
    SELECT run, rank, device, own, 0 FROM slices WHERE own IS NOT NULL
)
SELECT run, rank, device, work.event_id, work.label, sum(dur_ns)::BIGINT AS exposed_ns FROM shares
GROUP BY ALL;
