"""The SQL of a diff: each run's mean and spread over steps, and the two side by side."""

# Each source gives rank, step, side, kind, name, is_wait and ns, and counts no instant of a
# thread twice. A wait keeps its own name in every source, so it is never blamed on a module.
_HOST = """
SELECT
    rank, step, event_id, 'host' AS side, self_ns AS ns,
    if(marks_step IS NULL, kind, 'annotation') AS kind,
    if(marks_step IS NULL, coalesce(name, ''), 'ProfilerStep (outside any op)') AS name,
    coalesce(regexp_matches(name, if(
        kind = 'runtime', '[sS]ynchronize|Memcpy', '^(gloo|nccl|mpi|ucc):|wait_tensor$'
    )), false) AS is_wait
FROM events
WHERE tree_index IS NOT NULL
"""
_DEVICE = """
SELECT
    rank, step, event_id, 'device' AS side, kind, dur_ns AS ns, coalesce(name, '') AS name,
    class = 'communication' AS is_wait
FROM gpu_events
"""


def _regrouped(source: str, context: str, kind: str, label: str) -> str:
    return f"""
    SELECT
        rank, step, side, if(is_wait OR label IS NULL, kind, '{kind}') AS kind,
        if(is_wait OR label IS NULL, name, label) AS name, is_wait, ns
    FROM ({source})
    LEFT JOIN (SELECT rank, event_id, {label} AS label FROM {context}) USING (rank, event_id)
    """


_MODULE = "coalesce(module, '(no module)')"
_SHAPED_OPS = "(FROM events WHERE kind = 'op' AND input_dims IS NOT NULL)"
_SHAPED_WORK = f"""(
    SELECT work.rank, work.event_id, op.name, op.input_dims
    FROM _launched AS work
    JOIN {_SHAPED_OPS} AS op ON op.rank = work.rank AND op.event_id = work.op_id
)"""
_SHAPE = "name || ' ' || input_dims"

SOURCES = {
    "name": (_HOST, _DEVICE),
    "module": (
        _regrouped(_HOST, "op_context", "module", _MODULE),
        _regrouped(_DEVICE, "kernel_context", "module", _MODULE),
    ),
    "shape": (
        _regrouped(_HOST, _SHAPED_OPS, "shape", _SHAPE),
        _regrouped(_DEVICE, _SHAPED_WORK, "shape", _SHAPE),
    ),
}

STEPS = """
WITH marks AS (
    SELECT rank, marks_step AS step, count(*) AS repeats, sum(dur_ns) AS host_ns
    FROM events
    WHERE marks_step IS NOT NULL AND tree_index IS NOT NULL
    GROUP BY ALL
),
ops AS (SELECT rank, step, count(*) AS ops FROM events WHERE kind = 'op' GROUP BY ALL),
device AS (
    SELECT rank, step, min(ts_ns) AS start_ns, max(ts_ns + dur_ns) AS end_ns
    FROM gpu_events
    GROUP BY ALL
),
whole AS (
    SELECT *, _newly_covered(start_ns, end_ns, max(end_ns) OVER earlier) AS device_ns
    FROM marks
    LEFT JOIN ops USING (rank, step)
    LEFT JOIN device USING (rank, step)
    WINDOW earlier AS (
        PARTITION BY rank ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    -- Stopping the profiler just after `step()` leaves a last step with next to nothing in it.
    QUALIFY step < max(step) OVER (PARTITION BY rank)
        OR 10 * coalesce(ops, 0) >= coalesce(min(ops) OVER earlier, 0)
)
SELECT
    rank, step, repeats,
    -- A host that never waits runs ahead, and then only the device's pace shows a slowdown.
    if(
        sum(device_ns) OVER own > sum(host_ns) OVER own AND max(repeats) OVER own = 1,
        device_ns, host_ns
    )::BIGINT AS ns
FROM whole
WINDOW own AS (PARTITION BY rank)
"""

# A trace with no steps counts as one step, with no step time.
WHOLE_TRACE = "SELECT rank, 0 AS step, 1 AS repeats, NULL::BIGINT AS ns FROM ranks"


def spreads(by: str, has_steps: bool) -> str:
    """Return the query of each name's mean and variance over the steps in the input `kept`.

    It has a row per rank, and one with no rank for the mean over ranks: the ranks of a step move
    together, so they are one sample.
    """
    work = " UNION ALL ".join(
        f"""SELECT rank, {"step" if has_steps else "0"} AS step, side, kind, name, is_wait,
            coalesce(sum(ns), 0) AS ns, count(*) AS calls
        FROM ({source}) GROUP BY ALL"""
        for source in SOURCES[by]
    )
    return f"""
    WITH cells AS (
        FROM ({work}) JOIN (SELECT rank, step, repeats FROM kept) USING (rank, step)
        UNION ALL BY NAME
        SELECT *, '' AS side, 'step' AS kind, 'step time' AS name, false AS is_wait,
            repeats AS calls
        FROM kept WHERE ns IS NOT NULL
    ),
    samples AS (
        SELECT rank, side, kind, name, is_wait, ns / repeats AS ns, calls / repeats AS calls
        FROM cells
        UNION ALL
        SELECT NULL, side, kind, name, is_wait, sum(ns) / min(marks), sum(calls) / min(marks)
        FROM cells JOIN (SELECT step, sum(repeats) AS marks FROM kept GROUP BY step) USING (step)
        GROUP BY step, side, kind, name, is_wait
    ),
    counts AS (SELECT rank, count(DISTINCT step) AS steps FROM kept GROUP BY ROLLUP (rank))
    SELECT
        samples.rank, side, kind, name, is_wait,
        sum(ns) / steps AS mean,
        -- The second term is for the steps in which the name is absent, and so takes no time.
        count(*) * (var_pop(ns) + avg(ns) ** 2 * (steps - count(*)) / steps)
            / greatest(steps - 1, 1) AS variance,
        sum(calls) / steps AS calls,
        count(*) = steps AS is_steady
    FROM samples JOIN counts ON counts.rank IS NOT DISTINCT FROM samples.rank
    GROUP BY samples.rank, side, kind, name, is_wait, steps
    """


# One row per name. Of the ranks that both runs have, only two can decide its verdict: the one that
# moved most, and the one that moved most clearly.
PAIRS = """
WITH counts AS (
    SELECT rank, old.steps AS before_steps, new.steps AS after_steps
    FROM (SELECT coalesce(rank, -1) AS rank, count(DISTINCT step) AS steps
        FROM before_kept GROUP BY ROLLUP (before_kept.rank)) AS old
    JOIN (SELECT coalesce(rank, -1) AS rank, count(DISTINCT step) AS steps
        FROM after_kept GROUP BY ROLLUP (after_kept.rank)) AS new USING (rank)
),
paired AS (
    SELECT
        rank, side, kind, name, is_wait, before_steps, after_steps,
        coalesce(old.mean, 0) AS before_ns, coalesce(new.mean, 0) AS after_ns,
        coalesce(old.variance, 0) AS before_variance, coalesce(new.variance, 0) AS after_variance,
        coalesce(old.calls, 0) AS before_calls, coalesce(new.calls, 0) AS after_calls,
        coalesce(old.is_steady, new.is_steady) AS is_steady,
        abs(after_ns - before_ns) AS moved,
        moved >= greatest($floor_ns, if(kind = 'step', $step_part, $own_part) * before_ns)
            AS is_large
    FROM (SELECT * REPLACE (coalesce(rank, -1) AS rank) FROM before_spreads) AS old
    FULL JOIN (SELECT * REPLACE (coalesce(rank, -1) AS rank) FROM after_spreads) AS new
        USING (rank, side, kind, name, is_wait)
    JOIN counts USING (rank)
)
SELECT
    side, kind, name, is_wait,
    any_value(paired) FILTER (rank < 0) AS overall,
    arg_max(paired, (moved, -rank)) FILTER (rank >= 0 AND is_large) AS largest,
    arg_max(paired, (
        moved / sqrt(before_variance / before_steps + after_variance / after_steps + 1), -rank
    )) FILTER (rank >= 0 AND is_large) AS clearest,
    count(*) FILTER (rank >= 0) AS ranks,
    max(greatest(before_ns, after_ns)) >= $floor_ns AS can_matter
FROM paired
GROUP BY side, kind, name, is_wait
"""
