-- Each finding on the rank where it costs most, with how many ranks have it.
SELECT *, count(*) OVER (PARTITION BY finding) AS ranks FROM findings
QUALIFY row_number() OVER (PARTITION BY finding ORDER BY cost_ns DESC, rank) = 1
ORDER BY cost_ns DESC, finding
