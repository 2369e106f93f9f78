-- Runs of kernels that an op launches again and again, as candidates for fusion. One row per op
-- or annotation name and sequence of two or more device events launched in or below it. An op and
-- its callers each have a row, so rows do not add up.
--
-- name        VARCHAR  The op or annotation; steps are left out.
-- kernels     BIGINT   Length of the sequence, copies and memsets included.
-- calls       BIGINT   Calls that launched exactly this sequence, by full names.
-- gpu_ns      BIGINT   Summed device time of those calls.
-- host_ns     BIGINT   Their summed duration on the host.
-- example_id  BIGINT   One of those calls.
-- sequence    VARCHAR  Short names in order of launch, joined by ` -> `.
--
-- @needs: device, ops
-- @order: calls DESC, gpu_ns DESC, name, example_id
CREATE OR REPLACE VIEW kernel_sequences AS
WITH numbered AS NOT MATERIALIZED (
    SELECT
        run, rank, name, dur_ns, tree_index,
        row_number() OVER (PARTITION BY run, rank ORDER BY tree_index, ts_ns, event_id) AS place
    FROM _launched
    WHERE tree_index IS NOT NULL
),
launches AS NOT MATERIALIZED (
    SELECT run, rank, tree_index, max(place) AS place FROM numbered GROUP BY ALL
),
ops AS (
    -- A subtree's kernels have consecutive places. Grouping counts an op that calls itself once.
    SELECT
        o.run, o.rank, o.name AS op, coalesce(a.place, 0) + 1 AS first_place, z.place AS last_place,
        arg_min(o.event_id, o.tree_index) AS op_id, max(o.dur_ns) AS host_ns
    FROM (
        FROM events WHERE kind IN ('op', 'annotation') AND descendants > 0 AND marks_step IS NULL
    ) AS o
    ASOF LEFT JOIN launches AS a
        ON a.run = o.run AND a.rank = o.rank AND o.tree_index > a.tree_index
    ASOF JOIN launches AS z
        ON z.run = o.run AND z.rank = o.rank AND o.tree_index + o.descendants >= z.tree_index
    WHERE last_place > first_place
    GROUP BY ALL
),
per_call AS (
    SELECT
        run, rank, op, op_id, host_ns, sum(dur_ns) AS gpu_ns,
        list(symbol_id ORDER BY place) AS symbol_ids,
        string_agg(short_name, ' -> ' ORDER BY place) AS sequence
    FROM (SELECT *, unnest(range(first_place, last_place + 1)) AS place FROM ops)
    JOIN (FROM numbered LEFT JOIN symbols USING (run, rank, name)) USING (run, rank, place)
    GROUP BY ALL
)
SELECT
    run, rank, op AS name, len(symbol_ids) AS kernels, count(*) AS calls,
    sum(gpu_ns)::BIGINT AS gpu_ns, sum(host_ns)::BIGINT AS host_ns, min(op_id) AS example_id,
    sequence
FROM per_call
GROUP BY run, rank, op, symbol_ids, sequence;
