-- The function in a mangled name, which starts with its parts: each a length and so many letters.
-- This needs no `symbols.demangled`, which an earlier release did not store.
CREATE OR REPLACE MACRO _mangled_function(name) AS
list_reduce(
    range(8)::VARCHAR[],
    -- The bar marks how far the name has been read.
    lambda text, unused: regexp_replace(
        text, '\|\d+(\w{' || regexp_extract(text, '\|(\d{1,2})', 1) || '})', '::\1|'),
    regexp_replace(name, '^_Z[A-Z]*', '|')
).split_part('|', 1).replace('::_GLOBAL__N_1', '')[3:];
