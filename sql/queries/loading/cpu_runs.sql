-- XLA's ops on a CPU, each with its program, and its run's `turn` among that program's `runs`.
WITH ops AS (
    SELECT
        event_id, ts_ns, ts_ns + dur_ns AS end_ns, args ->> 'run_id' AS run_id,
        regexp_replace(args ->> 'hlo_module', '^jit_|[^A-Za-z0-9]', '', 'g') AS program
    FROM (FROM input WHERE contains(args, '"hlo_module"') AND contains(args, '"run_id"'))
    WHERE end_ns IS NOT NULL AND run_id IS NOT NULL AND program IS NOT NULL
),
runs AS (
    SELECT
        program, run_id, count(*) OVER (PARTITION BY program) AS runs,
        row_number() OVER (PARTITION BY program ORDER BY min(ts_ns)) - 1 AS turn
    FROM ops
    GROUP BY program, run_id
)
SELECT event_id, end_ns, program, turn, runs FROM ops JOIN runs USING (program, run_id) ORDER BY event_id
