-- What each rank ran on: its devices' name, or their names with commas between if they differ. A
-- rank whose header names no device has no row.
CREATE OR REPLACE VIEW _device_names AS
SELECT run, rank, string_agg(DISTINCT name, ', ' ORDER BY name) AS device
FROM _devices
WHERE name IS NOT NULL
GROUP BY run, rank;
