-- When each rank starts the communication kernels that take over 1% of a step on some rank. One
-- row per such kernel that two or more ranks ran. They are paired by name and order in the step,
-- and compared by clock; `stragglers` needs no clock, and gives a verdict.
--
-- step     BIGINT   Step in which it was launched.
-- name     VARCHAR  Name as recorded.
-- nth      BIGINT   Place among the step's kernels of that name, from 1.
-- dur_ns   BIGINT   Duration on this rank.
-- late_ns  BIGINT   Start after the earliest rank's, with `clock_offsets.shift_ns` taken out.
--
-- @needs: device, steps
-- @scope: run
-- @order: late_ns DESC, step, name, nth
CREATE OR REPLACE VIEW late_starts AS
WITH calls AS (
    SELECT run, rank, step, name, nth, dur_ns, ts_ns - coalesce(shift_ns, 0) AS start_ns
    FROM _step_kernels LEFT JOIN clock_offsets USING (run, rank)
),
shared AS (
    SELECT
        run, step, name, nth, min(start_ns) AS first_ns, max(dur_ns) AS longest_ns,
        unnest(list({rank: rank, dur_ns: dur_ns, start_ns: start_ns})) AS member
    FROM calls
    GROUP BY run, step, name, nth
    HAVING count(*) > 1
)
SELECT
    run, member.rank AS rank, step, name, nth, member.dur_ns AS dur_ns,
    member.start_ns - first_ns AS late_ns
FROM shared
JOIN (SELECT run, step_ns FROM _run_steps WHERE is_main) USING (run)
WHERE longest_ns > step_ns / 100;
