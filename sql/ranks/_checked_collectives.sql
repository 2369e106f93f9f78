-- `_collective_members`, less the matches whose ends do not fit.
--
-- @scope: run
CREATE OR REPLACE VIEW _checked_collectives AS
WITH shifted AS (
    SELECT
        *,
        first_value(rank) OVER members AS first_rank,
        end_ns - first_value(end_ns) OVER members AS gap_ns,
        least(dur_ns, first_value(dur_ns) OVER members) AS overlap_ns,
        process_group IS NULL AND method = 'position' AND is_rendezvous AND NOT is_on_host AS is_guess
    FROM _collective_members
    WINDOW members AS (PARTITION BY run, match_key ORDER BY rank, event_id)
),
-- A stream stands in for a group that the trace does not name, but one stream may serve a
-- different group on each rank. The stream whose ends keep their distance best gives the clocks'
-- offset. Ranks whose calls on a stream then fail to overlap the first rank's are another group.
streams AS (
    SELECT
        *,
        -- As a window function, mad() takes quadratic time.
        quantile_disc(if(is_guess, gap_ns, NULL), [0.25, 0.5, 0.75]) OVER stream AS quartiles,
        quartiles[2] AS stream_gap_ns,
        if(sum(is_guess::INTEGER) OVER stream >= 3, quartiles[3] - quartiles[1], NULL) AS scatter_ns
    FROM shifted
    WINDOW stream AS (
        PARTITION BY run, rank, first_rank, group_key ORDER BY event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
compared AS (
    SELECT
        *,
        is_guess AND abs(gap_ns - first_value(stream_gap_ns) OVER pair) > overlap_ns + 200_000 AS is_apart
    FROM streams
    WINDOW pair AS (PARTITION BY run, rank, first_rank ORDER BY scatter_ns NULLS LAST, group_key)
),
regrouped AS (
    SELECT
        * EXCLUDE (
            match_key, first_rank, gap_ns, overlap_ns, is_guess, stream_gap_ns, scatter_ns, is_apart
        ),
        if(
            is_guess AND sum(is_apart::INTEGER) OVER stream >= greatest(2, count(*) OVER stream / 8),
            hash(match_key, 'apart'), match_key
        ) AS match_key
    FROM compared
    WINDOW stream AS (
        PARTITION BY run, rank, first_rank, group_key ORDER BY event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
anchored AS (
    SELECT
        *,
        first_value(rank) OVER members AS anchor,
        first_value(ts_ns) OVER members AS anchor_ts_ns,
        first_value(step) OVER members AS anchor_step,
        end_ns - first_value(end_ns) OVER members AS shift_ns,
        first_value(dur_ns) OVER members AS anchor_dur_ns
    FROM regrouped
    WINDOW members AS (PARTITION BY run, match_key ORDER BY rank, event_id)
)
-- Equal lists can still be different collectives, as in two groups that the trace does not name.
-- Then their ends do not keep the distance that the two ranks' other ends do.
SELECT
    * EXCLUDE (match_key),
    quantile_disc(shift_ns, 0.5) OVER pair AS usual_shift_ns,
    CASE
        WHEN method = 'position' AND is_rendezvous AND NOT is_on_host
            AND abs(shift_ns - usual_shift_ns) > 2_000_000 + least(dur_ns, anchor_dur_ns)
        THEN hash(rank, event_id)
        ELSE match_key
    END AS match_key
FROM anchored
WINDOW pair AS (
    PARTITION BY run, rank, anchor, is_rendezvous ORDER BY event_id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
);
