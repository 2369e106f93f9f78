-- The MFU of a rank's typical $step, if it is known.
SELECT mfu_pct, covered_pct FROM efficiency WHERE mfu_pct IS NOT NULL AND step = $step
