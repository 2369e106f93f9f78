-- `_collective_calls` with the `match_key` that a collective's members share, and how it was found.
-- Nothing here depends on the offset between two ranks' clocks. Sends and receives stay apart.
--
-- @scope: run
CREATE OR REPLACE VIEW _collective_members AS
-- Steps that were only counted may be out of line between ranks, unless all have the same ones.
WITH numbering AS NOT MATERIALIZED (
    SELECT
        run, count(DISTINCT (first_step, last_step)) = 1 AS has_same_steps,
        bool_and(counted_starts IS NULL) OR has_same_steps AS steps_agree
    FROM ranks
    GROUP BY run
),
listed AS NOT MATERIALIZED (
    SELECT
        *,
        row_number() OVER in_step AS position,
        hash(position, signature) AS item
    FROM (SELECT *, if(steps_agree, step, NULL) AS sure_step FROM _collective_calls JOIN numbering USING (run))
    WINDOW in_step AS (PARTITION BY run, rank, group_key, is_transfer, sure_step ORDER BY issued_ns, ts_ns)
),
keyed AS NOT MATERIALIZED (
    SELECT
        * EXCLUDE (position, item, steps_agree),
        CASE
            WHEN is_transfer THEN NULL
            WHEN comms_id IS NOT NULL OR seq IS NOT NULL THEN 'sequence'
            WHEN sure_step IS NOT NULL THEN 'position'
        END AS method,
        CASE
            WHEN method IS NULL THEN hash(rank, event_id)
            WHEN comms_id IS NOT NULL THEN hash(comms_id, signature)
            WHEN method = 'sequence' THEN hash(group_key, seq, signature)
            -- The xor stands for the step's whole list, which the members must have in common.
            ELSE hash(group_key, sure_step, position, bit_xor(item) OVER whole_step)
        END AS own_key
    FROM listed
    WINDOW whole_step AS (
        PARTITION BY run, rank, group_key, is_transfer, sure_step ORDER BY position
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
calls AS NOT MATERIALIZED (
    SELECT
        *,
        lag(rank) OVER sharing IS NULL AND lead(rank) OVER sharing IS NULL
            AND method IS DISTINCT FROM 'sequence' AND is_rendezvous AS is_lonely
    FROM keyed
    WINDOW sharing AS (PARTITION BY run, own_key ORDER BY rank)
),
-- What is left is aligned by ends with the member of its group that has the most calls. Each use
-- of `calls` computes it again, so the guide's calls travel beside a follower's as a list.
alike AS (
    SELECT
        run, group_key, rank, signature, bool_or(is_lonely) AS has_lonely,
        list({'end_ns': end_ns, 'event_id': event_id, 'own_key': own_key, 'is_lonely': is_lonely,
            'is_probe': is_probe, 'from_ns': from_ns}) AS own,
        any_value(total) AS total
    FROM (
        SELECT
            *,
            row_number() OVER (PARTITION BY run, group_key, rank ORDER BY end_ns) AS nth,
            nth + row_number() OVER (PARTITION BY run, group_key, rank ORDER BY end_ns DESC) - 1 AS total,
            abs(2 * nth - total) <= 32 AS is_probe,
            -- A guide's call is the nearest from half-way since the like call before it.
            end_ns - least(1_000_000, (end_ns - lag(end_ns) OVER (
                PARTITION BY run, group_key, rank, signature ORDER BY end_ns)) // 2) AS from_ns
        FROM calls
        WHERE is_rendezvous
    )
    GROUP BY run, group_key, rank, signature
),
guided AS (
    SELECT
        *,
        first_value(rank) OVER (PARTITION BY run, group_key ORDER BY total DESC, rank) AS guide,
        first_value(rank) OVER likes AS first_rank,
        first_value(own) OVER likes AS guides,
        first_value(has_lonely) OVER (PARTITION BY run, group_key, rank ORDER BY has_lonely DESC)
            AS follows
    FROM alike
    WINDOW likes AS (PARTITION BY run, group_key, signature ORDER BY total DESC, rank)
),
-- One row for each vote, each call of the guide, and each call that lacks a partner. Each of a few
-- calls votes for every shift that would make it end with a like call of the guide.
items AS (
    SELECT run, group_key, rank, signature, unnest(
        flatten([
            [{'role': 'vote', 'ns': f.end_ns - g.end_ns, 'part': g} FOR g IN guides]
            FOR f IN own IF f.is_probe
        ])
        || [{'role': 'guide', 'ns': g.from_ns, 'part': g} FOR g IN guides]
        || [{'role': 'lonely', 'ns': f.end_ns, 'part': f} FOR f IN own IF f.is_lonely]
    ) AS item
    FROM guided
    WHERE follows AND rank <> guide AND first_rank = guide
),
-- The true shift is where the votes lie densest, at any of three scales.
scored AS (
    SELECT
        run, group_key, rank, signature, item.role AS role, item.ns AS ns, item.part AS part,
        if(item.role = 'vote',
            count(*) OVER (near RANGE BETWEEN 500_000 PRECEDING AND 500_000 FOLLOWING) - 1
            + 10 * (count(*) OVER (near RANGE BETWEEN 50_000 PRECEDING AND 50_000 FOLLOWING) - 1)
            + 100 * (count(*) OVER (near RANGE BETWEEN 5_000 PRECEDING AND 5_000 FOLLOWING) - 1),
            0) AS score
    FROM items
    WINDOW near AS (PARTITION BY run, group_key, rank, item.role ORDER BY item.ns)
),
best AS (
    SELECT *, first_value(ns) OVER ranked AS shift_ns, first_value(score) OVER ranked AS best_score
    FROM scored
    WINDOW ranked AS (PARTITION BY run, group_key, rank ORDER BY score DESC, ns)
),
shifted AS (
    SELECT
        *,
        if(role = 'lonely', ns - shift_ns, ns) AS at_ns,
        first_value(rival) OVER (PARTITION BY run, group_key, rank ORDER BY rival DESC)
            < 0.75 * best_score AS is_clear
    FROM (
        SELECT *, CASE WHEN role <> 'vote' THEN 0
            WHEN abs(ns - shift_ns) > if(score >= 100, 50_000, 500_000) THEN score ELSE 0 END AS rival
        FROM best
        WHERE best_score > 0
    )
),
nearest AS (
    SELECT *, last_value(if(role = 'guide', part, NULL) IGNORE NULLS) OVER (
        PARTITION BY run, group_key, rank, signature ORDER BY at_ns, role) AS target
    FROM shifted
    WHERE role <> 'vote'
),
aligned AS (
    SELECT run, rank, part.event_id AS event_id, if(is_clear, target.own_key, NULL) AS found_key
    FROM nearest
    WHERE role = 'lonely' AND target IS NOT NULL AND (at_ns <= target.end_ns + 1_000_000 OR NOT is_clear)
    QUALIFY NOT is_clear OR row_number() OVER (
        PARTITION BY run, rank, target.own_key ORDER BY abs(at_ns - target.end_ns)) = 1
)
SELECT
    calls.* EXCLUDE (method, own_key, is_lonely),
    coalesce(found_key, own_key) AS match_key,
    CASE
        WHEN found_key IS NOT NULL THEN 'ends'
        WHEN aligned.event_id IS NOT NULL THEN 'ambiguous'
        ELSE coalesce(method, 'ends')
    END AS method
FROM calls
LEFT JOIN aligned USING (run, rank, event_id);
