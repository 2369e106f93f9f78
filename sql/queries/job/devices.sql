-- The accelerators of a run, the commonest first.
SELECT device FROM _device_names GROUP BY device ORDER BY count(*) DESC, device
