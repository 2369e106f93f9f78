-- A name without its template and call arguments, for evidence.
CREATE OR REPLACE MACRO _brief(name) AS
if(name ^@ 'void ' OR name ^@ 'nccl',
    regexp_extract(replace(name, '(anonymous namespace)::', ''), '^(?:void )?([^<(]*)', 1), name)[:90];
