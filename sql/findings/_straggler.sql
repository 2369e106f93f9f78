-- One rank keeps the others waiting. Its delay is a cost per step already.
--
-- cost_ns  BIGINT  The delay. Its other columns are those of any finding.
--
-- @scope: run
-- @needs: peers
CREATE OR REPLACE VIEW _straggler AS
SELECT
    run, rank, 'straggler' AS finding, delay_ns AS cost_ns,
    format('Rank {} reaches its collectives {} after the others, over {} steps.',
        rank, _duration(delay_ns), steps)
    || coalesce(' It spends ' || _duration(cause_ns) || ' more per step in ' || _brief(cause) || '.', '')
        AS evidence,
    'If its input is larger, balance the batches across ranks. If not, check that host and GPU for '
    || 'throttling, other processes or slow storage, and move the rank.' AS advice,
    'matching the other ranks' AS what_if,
    '^' || regexp_escape(cause) || '$' AS pattern, greatest(1 - cause_ns / own_ns, 0) AS factor
FROM stragglers
LEFT JOIN (SELECT run, rank, name AS cause, own_ns FROM _time_by_name) USING (run, rank, cause)
WHERE is_straggler;
