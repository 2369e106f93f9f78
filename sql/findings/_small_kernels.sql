-- Many kernels so short that starting them costs about as much as running them.
CREATE OR REPLACE VIEW _small_kernels AS
WITH whole_names AS (
    SELECT
        run, rank, name, count(*) AS calls, count(DISTINCT step) AS step_count,
        sum(dur_ns + if(_is_pause(gap_ns), gap_ns, 0)) AS taken_ns
    FROM _rank_gaps
    WHERE class = 'compute' AND dur_ns < 10_000
    GROUP BY ALL
),
names AS (
    SELECT
        run, rank, _brief(name) AS label, sum(calls)::BIGINT AS calls,
        max(step_count) AS step_count, sum(taken_ns) AS taken_ns
    FROM whole_names
    GROUP BY ALL
)
SELECT
    run, rank, 'small_kernels' AS finding, sum(taken_ns) AS total_ns,
    format('{:,} kernels ran for under 10 us, {:,} of them {}. The cost counts the pauses before them.',
        sum(calls)::BIGINT, max(calls), arg_max(label, calls)) AS evidence,
    'Fuse them: torch.compile, or fused=True in the optimizer. '
    || '`tracewh show kernel_sequences` lists the candidates.' AS advice
FROM names
GROUP BY run, rank
HAVING sum(calls) >= 20 * greatest(max(step_count), 1);
