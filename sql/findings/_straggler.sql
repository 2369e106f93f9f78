-- One rank keeps the others waiting: always the same one, or in most steps one or another.
--
-- @scope: run
-- @needs: peers, collectives
CREATE OR REPLACE VIEW _straggler AS
WITH late AS NOT MATERIALIZED (FROM _late_ranks),
usual AS (
    SELECT
        run, rank, median(more_device_ns) AS more_device_ns, median(input_ratio) AS input_ratio,
        arg_max({own: shape, other: other_shape}, input_ratio) AS shapes
    FROM late
    GROUP BY run, rank
),
causes AS (SELECT run, rank, name AS cause, step_ns AS own_ns FROM _typical_work),
blamed AS NOT MATERIALIZED (SELECT run, count(*) AS late_count FROM stragglers WHERE is_straggler GROUP BY run),
steady AS (
    SELECT
        run, rank, delay_ns,
        -- Under tensor parallelism it is late for each of many collectives, by a little.
        greatest(delay_ns, more_device_ns) AS cost_ns, input_ratio > 1.15 AS has_more_input, shapes,
        format('Rank {} reaches its collectives {} after the others', rank, _duration(cost_ns)) AS lateness,
        cause, cause_ns, own_ns, 2 * more_device_ns > delay_ns AS is_devices,
        -- With no device, cores that differ a little in speed are enough to make a rank late.
        if(more_device_ns IS NULL AND has_more_input IS NOT true, 10, NULL) AS least_pct,
        late_count
    FROM stragglers
    JOIN blamed USING (run)
    LEFT JOIN usual USING (run, rank)
    LEFT JOIN causes USING (run, rank, cause)
    WHERE is_straggler
),
-- Ranks that share a host's cores are often late by chance, by a few of the scheduler's slices, or with
-- every op slower on the same input.
lasts AS (
    SELECT
        *,
        10 * late_ns > period_ns AND 2 * collecting_ns < late_ns AND (
            more_device_ns IS NOT NULL OR input_ratio > 1.15
            OR late_ns > 10_000_000 AND (3 * late_ns > period_ns OR 4 * more_op_ns < late_ns AND 5 * late_ns > period_ns)
        ) AS is_late
    FROM late
    QUALIFY row_number() OVER (PARTITION BY run, step ORDER BY late_ns DESC, rank) = 1
),
turns AS (
    SELECT
        run, count(*) AS step_count, count(*) FILTER (is_late) AS late_steps,
        count(DISTINCT rank) FILTER (is_late) AS late_ranks, max(rank) FILTER (is_late) AS late_rank,
        median(late_ns) FILTER (is_late) AS delay_ns,
        least(avg(if(is_late, late_ns, 0)), avg(period_ns) - min(period_ns)) AS mean_ns,
        median(input_ratio) FILTER (is_late) > 1.15 AS has_more_input,
        arg_max({own: shape, other: other_shape}, input_ratio) AS shapes,
        median(2 * more_device_ns - late_ns) > 0 AS is_devices
    FROM lasts
    GROUP BY run
    HAVING step_count >= 4 AND 2 * late_steps >= step_count
),
changing AS (
    SELECT
        -- With the last one on time, the next would be the last, so all take part in the what-if.
        late.run, late.rank, has_more_input, shapes, is_devices, late_ranks > 1 AS changes,
        -- If no rank happens to be late in the typical step, it counts by its mean.
        if(is_last AND 10 * late_ns <= late.period_ns, mean_ns - late_ns, NULL) AS beyond_ns,
        CASE WHEN 10 * late_ns > late.period_ns THEN late_ns WHEN is_last THEN mean_ns ELSE 0 END AS cost_ns,
        if(changes, 'The late rank changes from step to step: one or another', format('Rank {}', rank))
        || format(' is some {} late in {} of {} steps', _duration(delay_ns), late_steps, step_count) AS lateness
    FROM late
    JOIN _focus USING (run, rank, step)
    JOIN turns USING (run)
    LEFT JOIN blamed USING (run)
    LEFT JOIN (SELECT run, rank, step, true AS is_last FROM lasts) AS last USING (run, rank, step)
    WHERE late_count IS NULL AND (late_ranks > 1 OR rank = late_rank)
)
SELECT
    run, rank, 'straggler' AS finding, cost_ns, least_pct, beyond_ns,
    lateness || CASE
        WHEN has_more_input AND shapes.own <> shapes.other
            THEN format('. Its input is larger: {} against {}.', _clip(shapes.own), _clip(shapes.other))
        WHEN has_more_input THEN '. Its input is larger.'
        WHEN 4 * cause_ns >= delay_ns THEN format('. It spends {} more in {}.', _duration(cause_ns), _brief(cause))
        WHEN is_devices THEN '. Its device works longer.'
        ELSE '. No one op explains it.'
    END AS evidence,
    CASE
        WHEN has_more_input THEN 'Balance the batches across ranks by their tokens: pack sequences, or group them by length.'
        WHEN _is_loader(cause) THEN format('Check rank {}''s storage and its shard of the data, and its loader''s workers.', rank)
        WHEN changes AND is_devices THEN 'Look for work that depends on the data, such as sequence lengths or the routing to experts.'
        WHEN changes THEN 'Look for host work that comes and goes: the loader, logging, the collector, or shared cores.'
        WHEN is_devices AND has_more_input IS NULL THEN format(
            'If rank {}''s input is no larger, check its device for throttling or another process.', rank)
        WHEN is_devices THEN format('Its input is no larger, so check rank {}''s device for throttling or another process.', rank)
        WHEN 4 * cause_ns >= delay_ns AND NOT cause ^@ 'aten::'
            THEN format('Find why {} is slower on rank {}, or move it off the step''s path.', _clip(_brief(cause)), rank)
        ELSE format('Look for work that only rank {} does, and check its host for busy or shared cores.', rank)
    END AS advice,
    CASE
        WHEN changes THEN 'the late rank matches the others'
        WHEN late_count > 1 THEN format('all {:,} late ranks match the others', late_count)
        ELSE format('rank {} matches the others', rank)
    END AS what_if,
    true AS matches_peers,
    '^' || regexp_escape(cause) || '$' AS pattern, greatest(1 - cause_ns / own_ns, 0) AS factor,
    if(changes IS NULL, 'stragglers', 'collectives') AS shown_by,
    ['host_bound', 'exposed_communication', 'pipeline_imbalance'] AS explains
FROM (FROM steady UNION ALL BY NAME FROM changing);
