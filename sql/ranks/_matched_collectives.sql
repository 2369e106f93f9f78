-- `_collective_members`, checked, with the figures that need all of a collective's members.
--
-- @scope: run
CREATE OR REPLACE VIEW _matched_collectives AS
WITH anchored AS (
    SELECT
        *,
        first_value(rank) OVER members AS anchor,
        first_value(ts_ns) OVER members AS anchor_ts_ns,
        first_value(step) OVER members AS anchor_step,
        end_ns - first_value(end_ns) OVER members AS shift_ns,
        first_value(dur_ns) OVER members AS anchor_dur_ns
    FROM _collective_members
    WINDOW members AS (PARTITION BY run, match_key ORDER BY rank, event_id)
),
checked AS (
    -- Equal lists can still be different collectives, as in two groups that the trace does not
    -- name. Then their ends do not keep the distance that the two ranks' other ends do.
    SELECT
        * EXCLUDE (match_key),
        CASE
            WHEN method = 'position' AND is_rendezvous AND NOT is_on_host
                AND abs(shift_ns - quantile_disc(shift_ns, 0.5) OVER pair)
                    > 2_000_000 + least(dur_ns, anchor_dur_ns)
            THEN hash(rank, event_id)
            ELSE match_key
        END AS match_key
    FROM anchored
    WINDOW pair AS (
        PARTITION BY run, rank, anchor, is_rendezvous ORDER BY event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
)
SELECT
    *,
    count(*) OVER everyone AS members,
    members > 1 AND is_rendezvous AS has_wait,
    if(has_wait, min(dur_ns) OVER everyone, dur_ns) AS transfer_ns,
    bytes * CASE
        WHEN operation = 'all_reduce' THEN 2 * (group_size - 1) / group_size
        WHEN is_rendezvous THEN (group_size - 1) / group_size
        ELSE 1
    END AS bus_bytes
FROM checked
WINDOW everyone AS (
    PARTITION BY run, match_key ORDER BY rank, event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
);
