-- Ops, annotations and runtime calls, with the device time launched in and below them.
CREATE OR REPLACE VIEW _op_times AS
WITH owned AS (
    -- Device time goes to the op around its launch, or to the launch if there is none.
    SELECT
        work.run, work.rank, coalesce(op_id, work.launch_id) AS event_id,
        sum(work.dur_ns)::BIGINT AS gpu_self_ns,
        -- The part that states an op of its own.
        sum(stated.dur_ns)::BIGINT AS gpu_stated_ns
    FROM _launched AS work
    LEFT JOIN (FROM _stated_work WHERE op IS NOT NULL) AS stated
        ON stated.run = work.run AND stated.rank = work.rank AND stated.event_id = work.event_id
    WHERE launch_ts_ns IS NOT NULL
    GROUP BY ALL
),
running AS (
    SELECT
        host.*,
        coalesce(owned.gpu_self_ns, 0) AS gpu_self_ns,
        coalesce(owned.gpu_stated_ns, 0) AS gpu_stated_ns,
        (sum(coalesce(owned.gpu_self_ns, 0)) OVER so_far)::BIGINT AS gpu_so_far_ns
    FROM (FROM events WHERE tree_index IS NOT NULL) AS host
    LEFT JOIN owned USING (run, rank, event_id)
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY tree_index ROWS UNBOUNDED PRECEDING)
)
SELECT
    * EXCLUDE (gpu_so_far_ns),
    -- A subtree is a run of tree indexes, so its sum is a difference of running sums.
    lead(gpu_so_far_ns, descendants) OVER (PARTITION BY run, rank ORDER BY tree_index)
    - gpu_so_far_ns + gpu_self_ns + coalesce(cut_gpu_ns, 0) AS gpu_total_ns
FROM running;
