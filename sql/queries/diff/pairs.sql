-- Two runs' spreads side by side. One row per name. Of the ranks that both runs have, only two can
-- decide its verdict: the one that moved most, and the one that moved most clearly.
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
