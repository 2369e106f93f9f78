-- Transfers run with no compute beside them. A known wait for another rank is no transfer. Some
-- is always left at a step's ends, so a little, where most is hidden already, has no what-if.
--
-- @scope: run
-- @needs: device, collectives
-- @large: in a long step, it would hold its memory beside the other rules'
CREATE OR REPLACE VIEW _exposed_communication AS
WITH exposed AS (
    SELECT
        run, rank, device, event_id, label, coalesce(operation, label) AS operation, bytes,
        least(exposed_ns, if(has_wait, transfer_ns, NULL)) AS exposed_ns, transfer_ns,
        coalesce(has_wait AND (members >= group_size OR NOT is_rendezvous), false) AS is_sure, purpose
    FROM _focus_exposure LEFT JOIN _matched_collectives USING (run, rank, event_id)
),
by_operation AS (
    SELECT
        run, rank, operation, count(*) AS calls, sum(exposed_ns) / count(DISTINCT device) AS exposed_ns,
        sum(transfer_ns) / count(DISTINCT device) AS transfer_ns, median(bytes) AS bytes,
        bool_and(is_sure) AS is_sure, max(purpose) AS purpose,
        list({event_id: event_id, factor: 0.0}) AS work, list(DISTINCT regexp_escape(label)) AS labels
    FROM exposed
    GROUP BY run, rank, operation
),
totals AS (
    SELECT
        run, rank, sum(exposed_ns) AS cost_ns, sum(transfer_ns) AS transfer_ns, flatten(list(work)) AS work,
        array_to_string(list_sort(list_distinct(flatten(list(labels)))), '|') AS pattern,
        first(by_operation ORDER BY exposed_ns DESC, operation) AS worst
    FROM by_operation
    GROUP BY run, rank
),
judged AS (
    SELECT
        *,
        CASE
            WHEN worst.operation IN ('send', 'recv', 'send_recv') THEN 'pipeline'
            WHEN worst.operation IN ('all_to_all', 'dispatch', 'combine') THEN 'exchange'
            WHEN engine IS NOT NULL OR regexp_matches(worst.purpose, '(?i)tensor|^(?:mesh_)?tp') THEN 'tensor'
            WHEN trains AND uses_fsdp THEN 'sharded'
            WHEN trains AND worst.operation = 'all_reduce' AND (uses_ddp OR regexp_matches(worst.purpose, '(?i)data|^(?:mesh_)?dp'))
                THEN 'data'
        END AS parallelism
    FROM totals JOIN _job_traits USING (run, rank) JOIN (SELECT run, rank, step_ns FROM _focus) AS focus USING (run, rank)
)
SELECT
    run, rank, 'exposed_communication' AS finding, cost_ns,
    format('Communication runs for {} with no compute beside it, most in {} x {}{}{}.{}',
        _duration(cost_ns), worst.calls, worst.operation, coalesce(' of ' || _size(worst.bytes), ''),
        CASE parallelism
            WHEN 'pipeline' THEN ', as in pipeline parallelism' WHEN 'exchange' THEN ', as for experts or sharded embeddings'
            WHEN 'tensor' THEN ', as in tensor parallelism' WHEN 'sharded' THEN ', for FSDP'
            WHEN 'data' THEN ', for the gradients' ELSE ''
        END,
        if(worst.is_sure, '', ' The trace cannot tell how much of it is a wait for another rank.')) AS evidence,
    CASE parallelism
        WHEN 'pipeline' THEN 'Post sends and receives early and asynchronously, so that they overlap compute.'
        WHEN 'exchange' THEN 'Split the batch, so that one part computes while another is exchanged, or send a narrower type.'
        WHEN 'tensor' THEN 'Spread a layer over fewer devices, or use kernels that overlap it with the products.'
        WHEN 'sharded' THEN 'Prefetch the next layer''s all-gather, or shard within a node only (HSDP).'
        WHEN 'data' THEN if(uses_ddp, 'Tune bucket_cap_mb so that less is left for the end, or accumulate gradients under no_sync().',
            'Reduce each bucket as soon as its gradients are ready, or accumulate over more micro-batches.')
        ELSE 'Start it earlier and asynchronously, so that it overlaps compute, or send less.'
    END AS advice,
    'the transfers are hidden' AS what_if,
    if(2 * cost_ns <= transfer_ns AND 20 * cost_ns < step_ns, NULL, work) AS work,
    pattern, 0.0 AS factor, 'collective_summary' AS shown_by
FROM judged;
