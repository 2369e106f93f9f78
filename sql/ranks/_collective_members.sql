-- `_collective_calls` with the `match_key` that a collective's members share, and how it was found.
-- Nothing here depends on the offset between two ranks' clocks.
--
-- @scope: run
CREATE OR REPLACE VIEW _collective_members AS
WITH listed AS NOT MATERIALIZED (
    SELECT
        *,
        row_number() OVER in_step AS position,
        hash(position, signature) AS item
    FROM _collective_calls
    WINDOW in_step AS (PARTITION BY run, rank, group_key, route, step ORDER BY issued_ns, ts_ns)
),
keyed AS NOT MATERIALIZED (
    SELECT
        * EXCLUDE (position, item),
        CASE
            -- With no peer named, any rank's send would look like any other's.
            WHEN route IS NULL AND operation IN ('send', 'recv') THEN NULL
            WHEN comms_id IS NOT NULL OR (seq IS NOT NULL AND route IS NULL) THEN 'sequence'
            WHEN step IS NOT NULL OR route IS NOT NULL THEN 'position'
        END AS method,
        CASE
            WHEN method IS NULL THEN hash(rank, event_id)
            WHEN comms_id IS NOT NULL THEN hash(comms_id, signature)
            WHEN method = 'sequence' THEN hash(group_key, seq, signature)
            -- The xor stands for the step's whole list, which the members must have in common.
            ELSE hash(group_key, route, step, position, bit_xor(item) OVER whole_step)
        END AS own_key
    FROM listed
    WINDOW whole_step AS (
        PARTITION BY run, rank, group_key, route, step ORDER BY position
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
-- What is left is aligned by ends with the member of its group that has the most calls.
members AS NOT MATERIALIZED (
    SELECT
        run, group_key, rank, count(*) AS total, bool_or(is_lonely) AS has_lonely,
        first_value(rank) OVER (PARTITION BY run, group_key ORDER BY total DESC, rank) AS guide
    FROM calls
    WHERE is_rendezvous
    GROUP BY run, group_key, rank
),
followers AS NOT MATERIALIZED (
    SELECT
        run, group_key, rank, guide, event_id, signature, end_ns, is_lonely,
        abs(2 * row_number() OVER (PARTITION BY run, group_key, rank ORDER BY end_ns) - total) <= 32
            AS is_probe
    FROM calls
    JOIN members USING (run, group_key, rank)
    WHERE has_lonely AND rank <> guide AND is_rendezvous
),
-- Each of a few calls votes for every shift that would make it end with a like call of the guide.
-- The true shift is where the votes lie densest, at any of three scales.
votes AS (
    SELECT
        f.run, f.group_key, f.rank, f.end_ns - g.end_ns AS shift_ns,
        count(*) OVER (near RANGE BETWEEN 500_000 PRECEDING AND 500_000 FOLLOWING) - 1
        + 10 * (count(*) OVER (near RANGE BETWEEN 50_000 PRECEDING AND 50_000 FOLLOWING) - 1)
        + 100 * (count(*) OVER (near RANGE BETWEEN 5_000 PRECEDING AND 5_000 FOLLOWING) - 1) AS score
    FROM followers AS f
    JOIN calls AS g
        ON g.run = f.run AND g.group_key = f.group_key AND g.rank = f.guide
        AND g.signature = f.signature
    WHERE is_probe
    WINDOW near AS (PARTITION BY f.run, f.group_key, f.rank ORDER BY f.end_ns - g.end_ns)
),
shifts AS (
    SELECT
        run, group_key, rank, best_ns AS shift_ns,
        coalesce(max(score) FILTER (abs(votes.shift_ns - best_ns) > 50_000 AND (
            abs(votes.shift_ns - best_ns) > 500_000 OR score >= 100)), 0) < 0.75 * max(score) AS is_clear
    FROM (
        SELECT *, first_value(shift_ns) OVER (
            PARTITION BY run, group_key, rank ORDER BY score DESC, shift_ns) AS best_ns
        FROM votes
    ) AS votes
    GROUP BY run, group_key, rank, best_ns
    HAVING max(score) > 0
),
-- A guide's call is the nearest from half-way since the like call before it.
targets AS (
    SELECT
        run, group_key, rank AS guide, signature, own_key, end_ns,
        end_ns - least(1_000_000, (end_ns - lag(end_ns) OVER alike) // 2) AS from_ns
    FROM calls
    WINDOW alike AS (PARTITION BY run, group_key, rank, signature ORDER BY end_ns)
),
aligned AS (
    SELECT f.run, f.rank, f.event_id, if(is_clear, t.own_key, NULL) AS found_key
    FROM (SELECT *, end_ns - shift_ns AS at_ns FROM followers JOIN shifts USING (run, group_key, rank)) AS f
    ASOF JOIN targets AS t
        ON t.run = f.run AND t.group_key = f.group_key AND t.guide = f.guide
        AND t.signature = f.signature AND f.at_ns >= t.from_ns
    WHERE is_lonely AND (f.at_ns <= t.end_ns + 1_000_000 OR NOT is_clear)
    QUALIFY NOT is_clear
        OR row_number() OVER (PARTITION BY f.run, f.rank, t.own_key ORDER BY abs(f.at_ns - t.end_ns)) = 1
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
