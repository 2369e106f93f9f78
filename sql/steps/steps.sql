-- How long each step takes, and where the device work that it launched spends its time. One row
-- per step, however it was found. `span_ns` to `idle_ns` are as in `temporal_breakdown`, summed
-- over devices, and NULL if the step launched nothing, or shares its number with another.
--
-- step                      BIGINT   The mark's own number, or else a count from 0.
-- ts_ns                     BIGINT   Start on the host.
-- dur_ns                    BIGINT   Duration on the host; the device may finish later.
-- event_id                  BIGINT   The step's mark; of an inferred step, its first call.
-- gpu_events                BIGINT   Device events that it launched.
-- span_ns                   BIGINT   From the start of the first of them to the end of the last.
-- compute_ns                BIGINT   Time with a compute kernel running.
-- exposed_communication_ns  BIGINT   Time with communication running, and no compute.
-- exposed_memory_ns         BIGINT   Time with only copies or memsets running.
-- idle_ns                   BIGINT   Time in the span with none of them running.
-- source                    VARCHAR  `user`, `profiler`, `engine`, `range`, `xla`, `optimizer` or
--                                    `inferred`.
-- name                      VARCHAR  The mark's name; NULL for an inferred step.
-- batch_type                VARCHAR  `prefill`, `decode` or `mixed`, where an engine's mark tells.
-- requests                  BIGINT   Requests in that batch.
-- tokens                    BIGINT   Tokens that it computed.
-- period_ns                 BIGINT   The step time: from the previous step's finish to this one's,
--     on host and device. After a break, it starts once the host has and earlier work is done.
--
-- @needs: steps
-- @order: ts_ns
CREATE OR REPLACE VIEW steps AS
WITH covered AS (
    SELECT
        run, rank, step, device, ts_ns, end_ns,
        _newly_covered(ts_ns, end_ns, max(end_ns) OVER earlier) AS busy_ns,
        _newly_covered(ts_ns, kernel_end_ns, max(kernel_end_ns) OVER earlier) AS kernel_ns,
        _newly_covered(ts_ns, compute_end_ns, max(compute_end_ns) OVER earlier) AS compute_ns
    FROM _gpu_spans
    WHERE step IS NOT NULL
    WINDOW earlier AS (
        PARTITION BY run, rank, step, device ORDER BY ts_ns
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),
per_device AS (
    SELECT
        run, rank, step,
        count(*) AS launched,
        max(end_ns) - min(ts_ns) AS span_ns,
        sum(busy_ns) AS busy_ns,
        sum(kernel_ns) AS kernel_ns,
        sum(compute_ns) AS compute_ns
    FROM covered
    GROUP BY run, rank, step, device
),
marks AS (
    SELECT
        run, rank, step, ts_ns, dur_ns, event_id, source, name, batch_type, requests, tokens, period_ns,
        coalesce(lag(event_id) OVER namesakes, lead(event_id) OVER namesakes) IS NULL AS is_unique
    FROM _step_periods
    WINDOW namesakes AS (PARTITION BY run, rank, step ORDER BY event_id)
)
SELECT
    marks.run, marks.rank, marks.step, ts_ns, dur_ns, event_id,
    if(is_unique, coalesce(sum(launched), 0), NULL)::BIGINT AS gpu_events,
    sum(span_ns)::BIGINT AS span_ns,
    sum(compute_ns)::BIGINT AS compute_ns,
    sum(kernel_ns - compute_ns)::BIGINT AS exposed_communication_ns,
    sum(busy_ns - kernel_ns)::BIGINT AS exposed_memory_ns,
    sum(span_ns - busy_ns)::BIGINT AS idle_ns,
    source, name, batch_type, requests, tokens, period_ns
FROM marks
LEFT JOIN per_device
    ON per_device.run = marks.run AND per_device.rank = marks.rank
    AND per_device.step = if(is_unique, marks.step, NULL)
GROUP BY
    marks.run, marks.rank, marks.step, ts_ns, dur_ns, event_id, is_unique, source, name, batch_type,
    requests, tokens, period_ns;
