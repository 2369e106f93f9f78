-- The size of an element, by the name that PyTorch gives its type: in C++, or as a ScalarType.
CREATE OR REPLACE MACRO _dtype_bytes(dtype) AS
CASE
    WHEN regexp_matches(dtype, '^(?i)(bool|byte|char|(un)?signed char|(c10::)?Float[48]_.*)$') THEN 1
    WHEN regexp_matches(dtype, '^(?i)((c10::)?(Half|BFloat16)|short( int)?|uint16)$') THEN 2
    WHEN regexp_matches(dtype, '^(?i)(float|(unsigned )?int|uint32)$') THEN 4
    WHEN regexp_matches(dtype, '^(?i)(double|long( long)?( int)?|__int64|uint64|ComplexFloat)$') THEN 8
END;
