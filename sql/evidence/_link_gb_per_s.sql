-- What a device's own links give in one direction, within a host, as the makers state it; NULL if its
-- name does not say that it has any. AMD's have no switch, so a group uses one to each other member.
CREATE OR REPLACE MACRO _link_gb_per_s(device, group_size) AS
CASE
    WHEN regexp_matches(device, '(?i)PCIe|NVL$') THEN NULL
    WHEN contains(device, 'V100-SXM') THEN 150
    WHEN regexp_matches(device, 'A100-(?:SXM|PG)') THEN 300
    WHEN regexp_matches(device, '\bH800') THEN 200
    WHEN regexp_matches(device, 'H100 (?:80GB HBM3|SXM)|\bH200') THEN 450
    WHEN regexp_matches(device, '\bG?B[23]00') THEN 900
    WHEN regexp_matches(device, 'MI3(?:00|25)') THEN 64 * least(group_size - 1, 7)
    WHEN regexp_matches(device, 'MI35[05]') THEN 76.5 * least(group_size - 1, 7)
END::DOUBLE;
