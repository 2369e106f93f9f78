-- No rows, but the columns that a rule can give. It may leave out any after `shown_by`.
--
-- @scope: constant
CREATE OR REPLACE VIEW _finding AS
SELECT
    NULL::VARCHAR AS run, NULL::INTEGER AS rank, NULL::VARCHAR AS finding,
    -- All figures are for the rank's `_focus`. A row with no cost still takes part in the what-if.
    NULL::DOUBLE AS cost_ns, NULL::VARCHAR AS evidence, NULL::VARCHAR AS advice,
    -- What the advice achieves, in words that follow "if", and the view that has the evidence.
    NULL::VARCHAR AS what_if, NULL::VARCHAR AS shown_by,
    -- The least share of the step that is worth a word, if not 2%.
    NULL::DOUBLE AS least_pct,
    -- The findings of which this one can be the cause.
    NULL::VARCHAR[] AS explains,

    -- The what-if on this rank. These device events or gloo spans take so many times as long,
    NULL::STRUCT(event_id BIGINT, factor DOUBLE)[] AS work,
    -- and so does the host's work in these stretches, which must not overlap.
    NULL::STRUCT(from_ns BIGINT, to_ns BIGINT, factor DOUBLE)[] AS host,
    -- These calls no longer wait for the device.
    NULL::BIGINT[] AS unblocked,
    -- Its work takes as long as the other ranks' does, or all of it takes so many times as long.
    NULL::BOOLEAN AS matches_peers, NULL::DOUBLE AS load_factor,
    -- For a cost that counts by its mean: what the other steps gain beyond the typical one.
    NULL::DOUBLE AS beyond_ns,

    -- The what-if as nearly as `critical-path --scale` can say it.
    NULL::VARCHAR AS pattern, NULL::DOUBLE AS factor
WHERE false;
