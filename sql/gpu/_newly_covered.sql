-- The part of a span that lies past all earlier ones. Summed in order of start, this is the
-- length of their union.
CREATE OR REPLACE MACRO _newly_covered(start_ns, end_ns, earlier_end_ns) AS
CASE WHEN end_ns IS NULL THEN 0 ELSE greatest(0, end_ns - greatest(start_ns, earlier_end_ns)) END;
