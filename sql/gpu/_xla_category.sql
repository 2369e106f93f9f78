-- The category that XLA's `hlo_category` stands for; NULL for a custom call, whose name says more.
CREATE OR REPLACE MACRO _xla_category(hlo) AS
CASE
    WHEN hlo IS NULL OR starts_with(hlo, 'custom') THEN NULL
    -- A TPU runs a matrix product as a convolution, and an output fusion is built around one.
    WHEN regexp_matches(hlo, 'convolution|output fusion|dot') THEN 'gemm'
    WHEN regexp_matches(hlo, 'data formatting|transpose|reshape|^copy$') THEN 'layout'
    WHEN regexp_matches(hlo, 'gather|scatter') THEN 'embedding'
    WHEN regexp_matches(hlo, 'input fusion|reduce|sort') THEN 'reduction'
    WHEN regexp_matches(hlo, 'loop fusion|elementwise|broadcast|slice|pad|concatenate|iota|rng')
        THEN 'elementwise'
END;
