-- What each step's time goes to, on host and devices together. One row per
-- step. Each instant goes to the first category below that is active on any thread or
-- device, so the eight sum to `dur_ns`.
--
-- step              BIGINT  The step.
-- ts_ns             BIGINT  Start on the host, or the previous step's end if that is later.
-- dur_ns            BIGINT  Until both the host and the device work that it launched are done.
-- kernel_ns         BIGINT  Compute kernels.
-- memcpy_ns         BIGINT  Copies, but for a collective's.
-- memset_ns         BIGINT  Memsets.
-- communication_ns  BIGINT  Communication kernels and copies, and host ops such as `gloo:all_reduce`.
-- runtime_ns        BIGINT  Runtime and driver calls.
-- data_loader_ns    BIGINT  Fetching a batch from a DataLoader or DataPipe.
-- cpu_exec_ns       BIGINT  Other ops and annotations.
-- other_ns          BIGINT  None of these.
--
-- @needs: steps
-- @order: ts_ns, step
CREATE OR REPLACE VIEW step_categories AS
WITH spans AS (
    -- A bit a category, the highest for the first.
    SELECT
        run, rank, ts_ns, ts_ns + dur_ns AS end_ns,
        CASE
            WHEN kind = 'kernel' THEN CASE kernel_class(kind, _class_name(name, hlo_category))
                WHEN 'communication' THEN 8 WHEN 'memory' THEN 32 ELSE 64
            END
            WHEN kind = 'memcpy' THEN if(collective_op_id IS NULL, 32, 8)
            WHEN kind = 'memset' THEN 16
            WHEN kind = 'runtime' THEN 4
            WHEN _is_host_collective(name) THEN 8
            WHEN _is_loader(name) THEN 2
            ELSE 1
        END AS flag
    FROM events
    WHERE kind IN ('kernel', 'memcpy', 'memset', 'runtime', 'op', 'annotation')
        AND marks_step IS NULL AND ts_ns IS NOT NULL AND dur_ns > 0
),
pieces AS (
    -- Without overlap inside a category, a running sum of flags is the set that is active.
    SELECT run, rank, greatest(ts_ns, max(end_ns) OVER earlier) AS from_ns, end_ns, flag, 0 AS mark
    FROM spans
    WINDOW earlier AS (
        PARTITION BY run, rank, flag ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    UNION ALL
    SELECT run, rank, from_ns, to_ns, 0, event_id + 1 FROM _step_windows
),
edges AS (
    SELECT
        run, rank, unnest([from_ns, end_ns]) AS at_ns,
        unnest([flag, -flag]) AS flag, unnest([mark, -mark]) AS mark
    FROM pieces
    WHERE end_ns > from_ns
),
slices AS (
    SELECT
        run, rank, lead(at_ns) OVER so_far - at_ns AS ns,
        (sum(flag) OVER so_far)::INTEGER AS active, (sum(mark) OVER so_far)::BIGINT - 1 AS event_id
    FROM edges
    WINDOW so_far AS (PARTITION BY run, rank ORDER BY at_ns ROWS UNBOUNDED PRECEDING)
)
SELECT
    run, rank, step, from_ns AS ts_ns, to_ns - from_ns AS dur_ns,
    sum(if(active >> 6 = 1, ns, 0))::BIGINT AS kernel_ns,
    sum(if(active >> 5 = 1, ns, 0))::BIGINT AS memcpy_ns,
    sum(if(active >> 4 = 1, ns, 0))::BIGINT AS memset_ns,
    sum(if(active >> 3 = 1, ns, 0))::BIGINT AS communication_ns,
    sum(if(active >> 2 = 1, ns, 0))::BIGINT AS runtime_ns,
    sum(if(active >> 1 = 1, ns, 0))::BIGINT AS data_loader_ns,
    sum(if(active = 1, ns, 0))::BIGINT AS cpu_exec_ns,
    sum(if(active = 0, ns, 0))::BIGINT AS other_ns
FROM _step_windows
LEFT JOIN (FROM slices WHERE ns > 0) USING (run, rank, event_id)
GROUP BY run, rank, event_id, step, from_ns, to_ns;
