-- A name without its template and call arguments, for evidence.
CREATE OR REPLACE MACRO _brief(name) AS
(CASE
    WHEN regexp_matches(name, '^_Z[A-Z]*\d') THEN _mangled_function(name)
    WHEN name ^@ 'void ' OR name ^@ 'nccl'
        THEN regexp_extract(regexp_replace(name, '(?:\(anonymous namespace\)|<unnamed>)::', '', 'g'), '^(?:void )?([^<(]*)', 1)
    ELSE name
END)[:90];
