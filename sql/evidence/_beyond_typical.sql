-- How much longer than the typical step a stall made another: the smaller of how much more it
-- stalled and how much longer it took. It is negative for a step that stalled less and was shorter.
CREATE OR REPLACE MACRO _beyond_typical(more_stalled_ns, longer_ns) AS
greatest(least(longer_ns, greatest(more_stalled_ns, 0)), least(more_stalled_ns, 0));
