-- _op_calls with the FLOPs and bytes of one call. The arithmetic is in doubles, which are exact
-- up to 2^53 and never raise. NaN stands for the unknown where a list function would skip a NULL.
CREATE OR REPLACE VIEW _op_costs AS
WITH parsed AS (
    SELECT
        *,
        CASE WHEN regexp_full_match(input_dims, '\[\s*(\[[\d,\s]*\][,\s]*)+\]')
            THEN try_cast(input_dims AS DOUBLE[][]) END AS d,
        try(from_json(input_types, '["VARCHAR"]')) AS t,
        try(from_json(concrete, '["VARCHAR"]')) AS c
    FROM _op_calls JOIN _op_formulas USING (name)
),
sized AS (
    SELECT
        *,
        [list_product(x || [1]) FOR x IN d] AS n,
        -- A capital starts the type of a scalar argument, such as `Int`, which lies in no memory.
        [coalesce(if(regexp_matches(x, '^([A-Z]|c10::Float4)'), NULL, _dtype_bytes(x)),
            if(len(d[i]) = 0, 0, 'nan'::DOUBLE)) FOR x, i IN t] AS size,
        [regexp_matches(x, '(?i)float|half|^double') AND x <> 'Double' FOR x IN t] AS is_float,
        [try_cast('[' || trim(x, '[]') || ']' AS BIGINT[]) FOR x IN c] AS ints,
        -- The element size of a dtype argument, by its number in c10::ScalarType.
        [[1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1]
            [try_cast(x AS UTINYINT)::INTEGER + 1] FOR x IN c] AS asked,
        d[lo + (form = 'addmm')::INTEGER] AS a,
        d[lo + (form = 'addmm')::INTEGER + 1] AS b,
        if(op LIKE '_flash%', 2, 3) AS seq
    FROM parsed
),
shaped AS (
    SELECT
        *,
        [x * coalesce(size[i], 'nan') FOR x, i IN n] AS held,
        -- The argument that names the dtype. As in type promotion, a tensor beats a 0-d one.
        CASE
            WHEN category = 'elementwise' AND NOT in_place THEN list_max(
                [(len(x) > 0 AND t[i] <> 'bool')::INTEGER * 1000 + is_float[i]::INTEGER * 500
                    + try_cast(size[i] AS INTEGER) * 10 + i FOR x, i IN d[:hi]]) % 10
            WHEN form = 'addmm' THEN 2 ELSE 1
        END AS main,
        -- Elements of the output.
        CASE category
            WHEN 'matmul' THEN CASE
                WHEN len(a) = if(op LIKE 'b%', 3, 2) AND a[:-3] || a[-1:] = b[:-2]
                THEN list_product(a[:-2]) * b[-1] END
            WHEN 'convolution' THEN CASE WHEN len(a) > 2 AND len(a) = len(b) THEN CASE
                WHEN form = 'backward' THEN n[1]
                ELSE a[1] * if(c[7] = 'True', b[2] * ints[9][1], b[1]) * list_product([coalesce(CASE c[7]
                    WHEN 'False' THEN floor((x + 2.0 * _nth(ints[5], i)
                        - _nth(ints[6], i) * (b[i + 2] - 1) - 1) / _nth(ints[4], i)) + 1
                    WHEN 'True' THEN (x - 1) * _nth(ints[4], i) - 2.0 * _nth(ints[5], i)
                        + _nth(ints[6], i) * (b[i + 2] - 1) + _nth(ints[8], i) + 1
                    END, 'nan') FOR x, i IN a[3:]]) END END
            WHEN 'attention' THEN CASE WHEN len(a) = 4 AND len(b) = 4
                THEN list_product(a[:3]) * d[lo + 2][4] END
            WHEN 'reduction' THEN CASE
                WHEN coalesce(t[flag], '') = '' OR ints[flag] = [] OR form = 'typed' AND len(t) = 2
                    THEN 1
                WHEN size[flag] = 0 AND list_count(ints[flag]) = len(ints[flag])
                    THEN list_product([x FOR x, i IN a IF NOT
                        list_has_any(ints[flag], [i - 1, i - 1 - len(a)])] || [1]) END
            WHEN 'elementwise' THEN if(in_place, n[1], list_product([
                CASE len(sides) WHEN 0 THEN 1 WHEN 1 THEN sides[1] ELSE 'nan' END
                FOR sides IN [list_distinct([nullif(x[-i], 1) FOR x IN d[:hi]])
                    FOR i IN range(1, 2 + list_max([len(x) FOR x IN d[:hi]]))]]))
            ELSE n[1]
        END AS made,
        [x = 'True' FOR x IN regexp_extract_all(c[11], 'True|False')] AS mask
    FROM sized
)
SELECT
    run, rank, name, category, input_dims, input_types, device, is_tf32, calls, gpu_ns,
    t[main] AS dtype,
    try_cast(CASE category
        WHEN 'matmul' THEN made * (2 * a[-1] + (form = 'addmm')::INTEGER)
        WHEN 'convolution' THEN 2 * if(
            form = 'forward',
            n[2] * if(c[7] = 'True', n[1] / a[2], made / b[1]),
            n[3] * CASE c[8] WHEN 'True' THEN n[2] / b[2] WHEN 'False' THEN made / a[2] END
                * (mask[1]::INTEGER + mask[2]::INTEGER))
        WHEN 'attention' THEN 2 * made / d[lo + 2][4] * b[seq]
            * if(form = 'forward', a[4] + d[lo + 2][4], 3 * a[4] + 2 * d[lo + 2][4])
            * CASE WHEN a[seq] <> b[seq] OR c[flag] = 'False' THEN 1 WHEN c[flag] = 'True' THEN 0.5 END
        WHEN 'norm' THEN made * if(form = 'forward', 5, 10)
        WHEN 'reduction' THEN n[1]
        ELSE made
    END AS UBIGINT) AS flops,
    try_cast(CASE
        -- Either gradient reads one of input and weight, and writes the like of the other.
        WHEN op = 'convolution_backward' THEN held[1] + mask[3]::INTEGER * a[2] * size[3]
            + (mask[1]::INTEGER + mask[2]::INTEGER) * (held[2] + held[3])
        WHEN category = 'attention' AND form = 'backward'
            THEN 2 * (list_sum(held[2:4]) + made * size[1])
        ELSE list_sum(held[lo:hi] || [0]) + made * CASE
            WHEN in_place THEN size[1]
            WHEN form = 'bool' THEN 1
            WHEN op = '_scaled_mm' THEN if(t[7] = '', 1, asked[7])
            WHEN op LIKE '%softmax' AND c[3] = 'True' THEN 4
            WHEN op LIKE 'arg%' THEN 8
            WHEN op IN ('max', 'min') AND len(t) > 2 THEN size[1] + 8
            WHEN form = 'typed'
                THEN coalesce(asked[if(len(t) = 2, 2, 4)], if(is_float[1], size[1], 8))
            WHEN category = 'elementwise' AND NOT is_float[main]
                AND (form = 'float' OR list_contains(is_float[:hi], true)) THEN 4
            ELSE size[main]
        END
    END AS UBIGINT) AS bytes
FROM shaped;
