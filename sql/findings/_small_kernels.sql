-- Many kernels so short that starting them costs about as much as running them.
--
-- @needs: device
-- @large: in a long step, it would hold its memory beside the other rules'
CREATE OR REPLACE VIEW _small_kernels AS
WITH small AS (
    SELECT
        *, dur_ns + if(_is_pause(gap_ns), gap_ns, 0) AS taken_ns,
        if(lead(dur_ns) OVER in_stream < 10_000, [coalesce(op, label), lead(coalesce(op, label)) OVER in_stream], NULL) AS pair
    FROM _focus_work
    WINDOW in_stream AS (PARTITION BY run, rank, device, stream ORDER BY ts_ns, event_id)
    QUALIFY class = 'compute' AND dur_ns < 10_000
),
totals AS (
    SELECT
        run, rank, count(*) AS calls, sum(taken_ns) / count(DISTINCT device) AS taken_ns,
        _commonest(pair) AS pair, _usual_place(place) AS place,
        avg(is_optimizers::INTEGER) > 0.5 AS is_optimizers,
        list({event_id: event_id, factor: 0.5}) AS work,
        list({from_ns: issued_ns, to_ns: launched_ns, factor: 0.5}) FILTER (launched_ns IS NOT NULL) AS host
    FROM small
    GROUP BY run, rank
    HAVING calls >= 20
)
SELECT
    run, rank, 'small_kernels' AS finding, taken_ns AS cost_ns,
    -- Every model has some.
    5 AS least_pct,
    format('{:,} kernels of under 10 us take {} with their pauses{}.{}',
        calls, _duration(taken_ns), coalesce(', most often' || place, ''),
        coalesce(if(pair[1] = pair[2], ' The commonest is ' || _clip(pair[1]),
            ' The commonest pair is ' || _clip(pair[1]) || ', ' || _clip(pair[2])) || '.', '')) AS evidence,
    CASE
        WHEN is_optimizers THEN 'Most are the optimizer''s: give it fused=True.'
        WHEN is_xla THEN 'Give each op more data: a larger batch, or one batched op for a loop of small ones.'
        WHEN engine IS NOT NULL THEN 'Serve larger batches, or use kernels that fuse them.'
        WHEN framework = 'torch' AND NOT is_compiled THEN 'Fuse them with torch.compile, or use a larger batch.'
        ELSE 'Use a larger batch, or kernels that fuse them.'
    END AS advice,
    'each two kernels become one' AS what_if, work, host, 'kernel_sequences' AS shown_by
FROM totals
JOIN _focus USING (run, rank)
JOIN _job_traits USING (run, rank)
WHERE NOT is_cold;
