-- A C++ name up to its template or call arguments, which can mention anything. A pattern cannot
-- count the letters of a mangled name's parts, so there it looks for how arguments usually start.
CREATE OR REPLACE MACRO _function_name(name) AS
regexp_extract(
    name,
    '^_Z\w*?(?:[a-z0-9_]I(?:L[a-zN]|N[S\d]|D[Fh]|[a-z][EL]|[a-z]{2}[EL]|\d)|E[PRv])'
    || '|^(?:std::enable_if<.*?>::type )?(?:[^<(]|\(anonymous namespace\)|<unnamed>)*'
);
