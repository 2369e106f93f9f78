-- The steps that show the job's pace: all but those of warm-up, an empty last one, a server's
-- with no request, and any whose device events were dropped.
--
-- @keep: the typical steps of ranks and of the run build on it
CREATE OR REPLACE VIEW _steady_steps AS
WITH warm_ups AS (
    SELECT
        run, rank, ts_ns, _newly_covered(ts_ns, end_ns, max(end_ns) OVER (
            PARTITION BY run, rank ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )) AS warm_up_ns
    FROM _warm_ups
),
warming AS (
    SELECT call.run, call.rank, mark.event_id, sum(warm_up_ns) AS warm_up_ns
    FROM warm_ups AS call
    ASOF JOIN _step_marks AS mark ON mark.run = call.run AND mark.rank = call.rank AND call.ts_ns >= mark.ts_ns
    WHERE call.ts_ns < mark.until_ns
    GROUP BY ALL
),
names AS (
    SELECT run, rank, step, kind, if(kind = 'runtime' AND descendants = 0, name, NULL) AS call, count(*) AS times
    FROM events
    WHERE step IS NOT NULL AND kind IN ('op', 'kernel', 'runtime') AND marks_step IS NULL
    GROUP BY ALL
),
sizes AS (
    SELECT
        run, rank, step, sum(if(kind <> 'runtime', times, 0)) AS calls,
        sum(if(_launches_kernels(call), times, 0)) AS launches, sum(if(kind = 'kernel', times, 0)) AS kernels,
        0.9 * launches > if(kernels = 0, 0, 2 + kernels) AS lacks_kernels
    FROM names
    GROUP BY ALL
),
whole AS (
    FROM _step_periods
    LEFT JOIN sizes USING (run, rank, step)
    WINDOW in_time AS (PARTITION BY run, rank ORDER BY ts_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    -- Stopping the profiler just after `step()` leaves a last step with next to nothing in it.
    QUALIFY source <> 'profiler' OR batch_type IS NOT NULL OR lead(step) OVER in_time IS NOT NULL
        OR 10 * coalesce(calls, 0) >= coalesce(min(coalesce(calls, 0)) OVER in_time, 0)
),
complete AS (
    FROM (
        -- XLA's launches are dropped with its kernels, but one program always has as many.
        SELECT *, coalesce(lacks_kernels OR requests = 0, false)
            OR source = 'xla' AND 2 * coalesce(kernels, 0) < max(kernels) OVER (PARTITION BY run, rank, name)
            AS lacks_work
        FROM whole
    )
    QUALIFY lacks_work IS NOT true OR bool_and(lacks_work IS true) OVER (PARTITION BY run, rank)
)
SELECT * EXCLUDE (calls, launches, kernels, lacks_kernels, lacks_work, warm_up_ns)
FROM complete
LEFT JOIN warming USING (run, rank, event_id)
-- What slows no step is no warm-up, so one step always remains.
QUALIFY 10 * coalesce(warm_up_ns, 0) <= period_ns
    OR period_ns <= 1.1 * min(period_ns) OVER (PARTITION BY run, rank, batch_type);
