-- A number that a graph's node has both when it is captured and when it is replayed. A replay may
-- do a copy or a memset with a kernel of the driver's.
CREATE OR REPLACE MACRO _node_name(kind, name) AS
CASE
    WHEN kind = 'memcpy' OR regexp_matches(name, '^__amd_rocclr_copy|^memcpy\d+(_post)?$') THEN -1
    WHEN kind = 'memset' OR regexp_matches(name, '^__amd_rocclr_fill|^memset\d+(_post)?$') THEN -2
    WHEN name <> '' THEN (hash(regexp_replace(name, '(\.kd| \[clone \.kd\])$', '')) >> 1)::BIGINT
END;
