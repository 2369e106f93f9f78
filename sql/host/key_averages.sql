-- PyTorch's `key_averages()` over ops, annotations and runtime calls. One row per name, with all
-- steps as `ProfilerStep*`. As there, an only child with its parent's name is merged into it.
-- A call that was still running ends where profiling stopped. For kernels see `kernel_breakdown`.
--
-- name                    VARCHAR  Name as recorded.
-- count                   BIGINT   Number of calls.
-- self_ns                 BIGINT   Host time, less the time in children.
-- total_ns                BIGINT   Summed duration on the host.
-- gpu_self_ns             BIGINT   Device time launched directly inside.
-- gpu_total_ns            BIGINT   Device time launched inside, at any depth.
-- self_memory_bytes       BIGINT   Host memory allocated less freed, directly inside.
-- total_memory_bytes      BIGINT   The same at any depth.
-- gpu_self_memory_bytes   BIGINT   Device memory allocated less freed, directly inside.
-- gpu_total_memory_bytes  BIGINT   The same at any depth.
--
-- @needs: ops
-- @order: self_ns DESC, name
CREATE OR REPLACE VIEW key_averages AS
WITH allocated AS (
    SELECT
        run, rank, parent_id AS event_id,
        sum(if(coalesce(device_type, 0) = 0, bytes, 0))::BIGINT AS host_bytes,
        sum(if(device_type <> 0, bytes, 0))::BIGINT AS gpu_bytes
    FROM events
    WHERE kind = 'memory'
    GROUP BY ALL
),
stops AS (
    SELECT run, rank, max(ts_ns + dur_ns) AS stop_ns
    FROM events
    WHERE cat = 'Trace' AND name ^@ 'PyTorch Profiler'
    GROUP BY ALL
),
-- The trace stretches an unfinished call to the end of the record window, which comes later.
unfinished AS (
    SELECT
        run, rank, event_id,
        least(ts_ns + dur_ns - stop_ns, dur_ns) AS overrun_ns,
        -- Such calls nest, so the next on the thread is the child that covers part of the overrun.
        overrun_ns - lead(overrun_ns, 1, 0) OVER (
            PARTITION BY run, rank, pid, tid ORDER BY tree_index
        ) AS own_overrun_ns
    FROM (FROM events WHERE tree_index IS NOT NULL)
    JOIN stops USING (run, rank)
    JOIN (FROM args WHERE regexp_matches(args, '"finished":\s*false')) USING (run, rank, event_id)
    WHERE ts_ns + dur_ns > stop_ns
),
running AS (
    SELECT
        run, rank, tree_index, descendants, gpu_self_ns, gpu_total_ns,
        dur_ns - coalesce(overrun_ns, 0) AS dur_ns,
        greatest(self_ns - coalesce(own_overrun_ns, 0), 0) AS self_ns,
        if(name ^@ 'ProfilerStep#', 'ProfilerStep*', name) AS key,
        coalesce(host_bytes, 0) AS own_host, coalesce(gpu_bytes, 0) AS own_gpu,
        (sum(coalesce(host_bytes, 0)) OVER so_far)::BIGINT AS host_so_far,
        (sum(coalesce(gpu_bytes, 0)) OVER so_far)::BIGINT AS gpu_so_far
    FROM _op_times
    LEFT JOIN allocated USING (run, rank, event_id)
    LEFT JOIN unfinished USING (run, rank, event_id)
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY tree_index ROWS UNBOUNDED PRECEDING)
),
calls AS (
    SELECT
        *,
        -- An only child comes right after its parent, whose subtree is larger by just itself.
        coalesce(lag(key) OVER walk = key AND lag(descendants) OVER walk = descendants + 1, false)
            AS is_merged,
        lead(host_so_far, descendants) OVER walk - host_so_far + own_host AS all_host,
        lead(gpu_so_far, descendants) OVER walk - gpu_so_far + own_gpu AS all_gpu
    FROM running
    WINDOW walk AS (PARTITION BY run, rank ORDER BY tree_index)
)
SELECT
    run, rank, key AS name,
    count(*) FILTER (NOT is_merged) AS count,
    sum(self_ns)::BIGINT AS self_ns,
    sum(if(is_merged, 0, dur_ns))::BIGINT AS total_ns,
    sum(gpu_self_ns)::BIGINT AS gpu_self_ns,
    sum(if(is_merged, 0, gpu_total_ns))::BIGINT AS gpu_total_ns,
    sum(own_host)::BIGINT AS self_memory_bytes,
    sum(if(is_merged, 0, all_host))::BIGINT AS total_memory_bytes,
    sum(own_gpu)::BIGINT AS gpu_self_memory_bytes,
    sum(if(is_merged, 0, all_gpu))::BIGINT AS gpu_total_memory_bytes
FROM calls
GROUP BY run, rank, key;
