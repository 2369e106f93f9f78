-- The MFU of a rank's typical $step, if most of its compute has a formula.
SELECT mfu_pct, covered_pct FROM efficiency WHERE mfu_pct IS NOT NULL AND covered_pct >= 50 AND step = $step
