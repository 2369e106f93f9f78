-- A training step makes many collectives so small that each costs its latency, and the host's time to
-- start it. Those of tensor parallelism each feed the next layer, and cannot be put together.
--
-- @scope: run
-- @needs: collectives
-- @large: in a long step, it would hold its memory beside the other rules'
CREATE OR REPLACE VIEW _many_small_collectives AS
WITH calls AS (
    SELECT
        run, rank, event_id, operation, bytes, dur_ns, transfer_ns, exposed_ns, name ^@ 'gloo:' AS is_on_host,
        focus.step IS NULL AS lacks_steps,
        coalesce(bytes < 2e6, transfer_ns < 100_000) AND NOT coalesce(regexp_matches(purpose, '(?i)tensor|^(?:mesh_)?tp'), false)
            AND operation IN ('all_reduce', 'all_gather', 'reduce_scatter', 'broadcast') AS is_small,
        count(*) OVER (PARTITION BY run, rank) AS all_calls,
        -- The smallest messages show what any call costs. What its bytes add stays, at 1 GB/s or more.
        least(bytes, typical_ns - first_value(typical_ns) OVER (
            PARTITION BY run, rank, operation ORDER BY bytes NULLS LAST
        )) AS left_ns
    FROM (
        SELECT *, median(transfer_ns) OVER (PARTITION BY run, rank, operation, bytes) AS typical_ns
        FROM _matched_collectives
    ) AS matched
    JOIN _focus AS focus USING (run, rank)
    LEFT JOIN _focus_exposure USING (run, rank, event_id)
    WHERE _in_focus(focus, matched.step, ts_ns)
),
totals AS (
    SELECT
        run, rank, max(all_calls) AS all_calls, bool_or(lacks_steps) AS lacks_steps,
        count(*) FILTER (is_small) AS small_calls,
        _commonest(if(is_small, operation, NULL)) AS operation,
        median(bytes) FILTER (is_small) AS bytes, median(transfer_ns) FILTER (is_small) AS typical_ns,
        sum(if(is_on_host, dur_ns, exposed_ns)) FILTER (is_small) AS waited_ns,
        list({event_id: event_id, factor: least(greatest(left_ns, 0) / greatest(transfer_ns, 1), 1)}) FILTER (is_small) AS work
    FROM calls
    GROUP BY run, rank
    HAVING small_calls >= if(bool_or(calls.lacks_steps), 100, 12)
)
SELECT
    run, rank, 'many_small_collectives' AS finding,
    coalesce(waited_ns, 0) + coalesce(host_ns * small_calls / all_calls, 0) AS cost_ns,
    format('It makes {:,} collectives{}, {} small ({}, typically {}){}.{}',
        all_calls, if(lacks_steps, '', ' a step'),
        if(small_calls = all_calls, 'all', format('{:,} of them', small_calls)), operation,
        coalesce(_size(bytes), _duration(typical_ns)), coalesce(', from ' || _clip(_brief(caller)), ''),
        coalesce(' Starting them takes the host ' || _duration(host_ns) || '.', '')) AS evidence,
    CASE
        WHEN contains(caller, 'SyncBatchNorm') THEN 'Use plain BatchNorm in place of SyncBatchNorm, if each rank''s batch is large enough.'
        WHEN uses_fsdp AND operation <> 'all_reduce' THEN 'Wrap larger units in FSDP, such as whole blocks.'
        WHEN uses_ddp AND contains(caller, 'AccumulateGrad') THEN 'Raise DDP''s bucket_cap_mb.'
        ELSE 'Flatten the tensors into a few buckets of some 25 MB, with one collective for each.'
    END AS advice,
    'the small ones are bucketed' AS what_if, work,
    [{from_ns: span.from_ns, to_ns: span.to_ns, factor: 1 - small_calls / all_calls} FOR span IN spans] AS host,
    'collective_summary' AS shown_by, ['exposed_communication', 'host_bound'] AS explains
FROM totals
JOIN _job_traits USING (run, rank)
LEFT JOIN _focus_collective_ops USING (run, rank)
WHERE trains;
