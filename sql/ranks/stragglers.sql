-- Who holds the others up, by how much, and why. One row per rank. In a collective the shortest
-- kernel arrived last, so no clock is trusted. On a healthy run nobody is a straggler. Pipeline
-- stages do different work, so sends and receives make nobody late, but waiting in them excuses.
--
-- is_straggler  BOOLEAN  Whether it is late by its own doing, in at least three quarters of three
--                        or more steps, by over 2% of a step and by more than the run's noise.
-- delay_ns      BIGINT   Median over steps of its largest lateness in one collective; NULL if it
--                        has no matched collective.
-- cause         VARCHAR  For a straggler or suspect, the kernel or op that most exceeds the others';
--                        NULL if none explains a twentieth of the delay.
-- verdict       VARCHAR  `straggler`; `suspect` if there are too few steps to be sure; `held_up` if
--                        it is late only by waiting for a late rank; `slow_link`; `on_time`; or
--                        `unknown`.
-- cause_ns      BIGINT   By how much the cause exceeds the other ranks' median, per step.
-- steps         BIGINT   Steps in which it could be compared.
-- message       VARCHAR  The verdict in words.
--
-- @scope: run
-- @flatten: it reads the same steps and collectives several times
-- @keep: other views build on it, and it is costly to plan
CREATE OR REPLACE VIEW stragglers AS
WITH matched AS NOT MATERIALIZED (
    SELECT
        run, rank, if(is_rendezvous, group_key, NULL) AS group_key, process_group, purpose, operation,
        bytes, bus_bytes, group_size, match_key, members, if(is_rendezvous, anchor_step, step) AS step,
        dur_ns, transfer_ns, has_wait, is_rendezvous, awaited_rank
    FROM _matched_collectives
    WHERE has_wait
),
step_times AS NOT MATERIALIZED (
    SELECT run, coalesce(max(step_ns), max(end_ns - start_ns)) AS step_ns, count(step_ns) > 0 AS has_steps
    FROM ranks
    LEFT JOIN (SELECT run, step_ns FROM _run_steps WHERE is_main) USING (run)
    GROUP BY run
),
arrivals AS (
    SELECT *, if(is_rendezvous, median(dur_ns) OVER others - dur_ns, NULL) AS late_ns
    FROM matched
    JOIN step_times USING (run)
    WHERE step IS NOT NULL OR NOT has_steps
    WINDOW others AS (
        PARTITION BY run, match_key
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),
per_step AS (
    SELECT
        run, rank, group_key, step, step_ns,
        sum(late_ns) AS late_ns, max(late_ns) AS worst_ns, sum(dur_ns - transfer_ns) AS wait_ns,
        arg_max(awaited_rank, dur_ns - transfer_ns) AS awaited_rank
    FROM arrivals
    GROUP BY ALL
),
per_group AS (
    SELECT
        run, rank, group_key, step_ns,
        count(*) AS step_count,
        median(late_ns) AS typical_ns,
        mad(late_ns) AS scatter_ns,
        avg((late_ns > 0.02 * step_ns)::INTEGER) AS late_share,
        median(worst_ns) AS delay_ns,
        median(wait_ns) AS wait_ns,
        arg_max(awaited_rank, wait_ns) AS awaited_rank
    FROM per_step
    GROUP BY ALL
),
staged AS (
    -- A rank's sends and receives are its row with no group.
    SELECT
        *,
        first_value(if(group_key IS NULL, wait_ns, 0)) OVER own AS stage_wait_ns,
        first_value(awaited_rank) OVER own AS awaited_stage
    FROM per_group
    WINDOW own AS (PARTITION BY run, rank ORDER BY group_key NULLS FIRST)
),
judged AS (
    -- Somebody is always last, and in a noisy run by a lot. So lateness must also stand out from
    -- its own step-to-step scatter: a median's standard error is about 1.9 MAD / sqrt(n), and the
    -- largest of many members' medians lies further out.
    SELECT
        *,
        late_share >= 0.75 AND typical_ns > 1.9 * median(scatter_ns) OVER everyone
            / sqrt(step_count) * sqrt(2 * ln(50 * count(*) OVER everyone)) AS is_late
    FROM staged
    WINDOW everyone AS (
        PARTITION BY run, group_key ORDER BY rank
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
blamed AS (
    SELECT
        *,
        CASE WHEN NOT is_late AND wait_ns > 0.02 * step_ns
            THEN arg_max(rank, typical_ns) FILTER (is_late) OVER others END AS waits_for,
        -- Every stage waits while a pipeline fills and drains. Only waiting more explains lateness.
        if(is_late, stage_wait_ns - median(stage_wait_ns) OVER others, NULL) AS stalled_ns
    FROM judged
    WINDOW others AS (
        PARTITION BY run, group_key
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),
per_rank AS (
    SELECT
        run, rank, step_ns,
        bool_or(is_late) AS is_late,
        max(typical_ns) FILTER (is_late) AS late_ns,
        max(wait_ns) FILTER (waits_for IS NOT NULL) AS group_held_ns,
        greatest(group_held_ns, max(stalled_ns)) AS held_ns,
        if(held_ns > coalesce(group_held_ns, 0), max(awaited_stage), arg_max(waits_for, wait_ns))
            AS waits_for,
        max(stage_wait_ns) AS stage_wait_ns,
        if(count(delay_ns) > 0, greatest(max(delay_ns), 0), NULL)::BIGINT AS delay_ns,
        coalesce(max(step_count) FILTER (is_late), max(step_count) FILTER (group_key IS NOT NULL))
            AS step_count
    FROM blamed
    GROUP BY run, rank, step_ns
),
links AS (
    SELECT run, rank, arg_max(process_group, excess_ns) AS slow_group, sum(excess_ns) AS link_ns
    FROM _slow_groups('matched')
    GROUP BY run, rank
),
verdicts AS (
    SELECT
        run, rank, delay_ns, waits_for, slow_group, cause, cause_ns, stage_wait_ns,
        coalesce(step_count, 0) AS step_count,
        count(*) OVER others AS other_ranks,
        -- A wait in another group, or a slow link there, may be what makes it late here.
        is_late AND coalesce(held_ns, 0) < 0.25 * delay_ns AND coalesce(link_ns, 0) < 0.5 * delay_ns
            AS is_to_blame,
        CASE
            WHEN is_late IS NULL THEN 'unknown'
            WHEN is_to_blame AND step_count >= 3 THEN 'straggler'
            WHEN is_to_blame AND row_number() OVER (
                PARTITION BY run ORDER BY is_to_blame DESC NULLS LAST, late_ns DESC, rank) = 1
                THEN 'suspect'
            WHEN link_ns > 0.02 * step_ns THEN 'slow_link'
            WHEN is_late AND waits_for IS NOT NULL AND NOT is_to_blame THEN 'held_up'
            WHEN step_count < 3 THEN 'unknown'
            ELSE 'on_time'
        END AS verdict,
        verdict IN ('straggler', 'suspect') AND cause_ns >= 0.05 * delay_ns AS is_explained
    FROM ranks
    LEFT JOIN per_rank USING (run, rank)
    LEFT JOIN links USING (run, rank)
    LEFT JOIN _excess_work USING (run, rank)
    WINDOW others AS (
        PARTITION BY run ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
)
SELECT
    run, rank, verdict = 'straggler' AS is_straggler, delay_ns,
    if(is_explained, cause, NULL) AS cause,
    verdict,
    if(is_explained, cause_ns, NULL) AS cause_ns,
    step_count AS steps,
    CASE
        WHEN other_ranks = 0 THEN 'The run has one rank, so there is nobody to compare it with.'
        WHEN step_count = 0 AND stage_wait_ns IS NOT NULL THEN format(
            'It only sends and receives, and waits {:.3g} ms per step in that. Stages are not compared.',
            stage_wait_ns / 1e6)
        WHEN step_count = 0 THEN 'It has no collective in common with another rank.'
        WHEN verdict = 'straggler'
            THEN format('It arrives {:.3g} ms late per step, over {} steps.', delay_ns / 1e6, step_count)
        WHEN verdict = 'suspect' THEN format(
            'It arrives {:.3g} ms late, but {} step(s) are too few to be sure. Record at least 3.',
            delay_ns / 1e6, step_count)
        WHEN verdict = 'held_up' THEN format('It is late only because it waits for rank {}.', waits_for)
        WHEN verdict = 'slow_link' THEN format('Transfers in its group {} are slow.', slow_group)
        WHEN verdict = 'unknown' THEN format('{} step(s) are too few to tell.', step_count)
        ELSE 'It is not late.'
    END AS message
FROM verdicts;
