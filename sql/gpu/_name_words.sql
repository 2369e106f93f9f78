-- The part of a name that says what a kernel does, in lower case and with spaces for underscores.
-- That is the function's own name, but a bare launcher's first template arguments say what it runs.
CREATE OR REPLACE MACRO _name_words(name) AS
replace(lower(coalesce(
    nullif(regexp_extract(
        name,
        '^[^<(]*::(?:Kernel2?|device_kernel|kentry)<[^<]*(?:<[^<]*)?'
        || '|^_Z\w*?\d(?:Kernel2?|device_kernel|kentry)I\w{0,60}|^(?:[^<]|<unnamed>)*multi_tensor_apply.*'
    ), ''),
    _function_name(name)
)), '_', ' ');
