-- `name_says(name, pattern)` says whether a regular expression is found in a kernel's own name,
-- in lower case and with spaces for underscores. Its arguments do not count, unless it is a bare
-- launcher such as `cutlass::Kernel<...>`, whose first template arguments say what it runs.
CREATE OR REPLACE MACRO name_says(name, pattern) AS
regexp_matches(
    replace(lower(if(
        regexp_matches(
            name,
            '^[^<(]*(?:[ :\d](?:Kernel2?|device_kernel|kentry|kernel|Marlin)[<I]'
            || '|multi_tensor_apply|_ZTS)'
        ),
        regexp_extract(name, '^.{0,300}'),
        _function_name(name)
    )), '_', ' '),
    pattern
);
