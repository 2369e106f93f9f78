-- _op_calls with the FLOPs and bytes of one call. The arithmetic is in doubles, which are exact
-- up to 2^53 and never raise. NaN stands for the unknown where a list function would skip a NULL.
CREATE OR REPLACE VIEW _op_costs AS
WITH parsed AS (
    SELECT
        *,
        -- Lists of scales nest deeper, and have no recorded type, so they are left out.
        if(op LIKE '%_v2', regexp_replace(input_dims, ',\s*\[(\[[\d,\s]*\][,\s]*)+\]', ',[]', 'g'),
            input_dims) AS flat_dims,
        CASE WHEN regexp_full_match(flat_dims, '\[\s*(\[[\d,\s]*\][,\s]*)+\]')
            THEN try_cast(flat_dims AS DOUBLE[][]) END AS d,
        try_cast(strides AS BIGINT[][]) AS s,
        try(from_json(input_types, '["VARCHAR"]')) AS t,
        try(from_json(concrete, '["VARCHAR"]')) AS c
    FROM _op_calls JOIN _op_formulas USING (name)
),
sized AS (
    SELECT
        *,
        [list_product(x || [1]) FOR x IN d] AS n,
        -- A capital starts the type of a scalar argument, such as `Int`, which lies in no memory.
        [coalesce(if(regexp_matches(x, '^[A-Z]'), NULL, _dtype_bytes(x)),
            if(len(d[i]) = 0, 0, 'nan'::DOUBLE)) FOR x, i IN t] AS size,
        [regexp_matches(x, '(?i)float|half|^double') AND x <> 'Double' FOR x IN t] AS is_float,
        [try_cast('[' || trim(x, '[]') || ']' AS BIGINT[]) FOR x IN c] AS ints,
        -- The element size of a dtype argument, by its number in c10::ScalarType.
        [[1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1]
            [try_cast(x AS UTINYINT)::INTEGER + 1] FOR x IN c] AS asked,
        d[lo + (form = 'addmm')::INTEGER] AS a,
        d[lo + (form = 'addmm')::INTEGER + 1] AS b,
        if(op LIKE '_flash%', 2, 3) AS seq,
        -- Where a sliding window's left side is. The overload for FP8 has three scales before it.
        CASE op
            WHEN '_flash_attention_forward' THEN if(len(t) = 18, 15, 12)
            WHEN '_flash_attention_backward' THEN 16
        END AS window_at
    FROM parsed
),
shaped AS (
    SELECT
        *,
        -- Along a side whose stride is 0, an input repeats one element.
        [list_product([if(s[i][j] = 0, least(side, 1), side) FOR side, j IN x] || [1])
            * coalesce(size[i], 'nan') FOR x, i IN d] AS held,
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
                -- A 2-D operand holds all groups, cut by offsets whose values are not recorded.
                WHEN form = 'grouped' THEN CASE
                    WHEN len(a) IN (2, 3) AND len(b) IN (2, 3) AND a[-1] = b[-2]
                    THEN a[-2] * b[-1] * if(len(a) = 3 AND len(b) = 3, a[1], 1) END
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
        -- Two 2-D operands are cut along K, so each group makes a whole matrix of its own.
        if(form = 'grouped' AND len(a) = 2 AND len(b) = 2, n[hi - 1], 1) AS outputs,
        [x = 'True' FOR x IN regexp_extract_all(c[11], 'True|False')] AS mask,
        -- How far the window reaches to the left and right; NULL where nothing limits it.
        [if(x >= 0 AND x < greatest(a[seq], b[seq]), x, NULL)
            FOR x IN [try_cast(c[window_at + i] AS DOUBLE) FOR i IN [0, 1]]] AS reach
    FROM sized
)
SELECT
    run, rank, name, category, input_dims, input_types, device, is_tf32, calls, gpu_ns, instances,
    t[main] AS dtype,
    try_cast(CASE category
        -- An element of FP4 holds two values, so the recorded K is half the true one.
        WHEN 'matmul' THEN made
            * (if(dtype ^@ 'c10::Float4', 4, 2) * a[-1] + (form = 'addmm')::INTEGER)
        WHEN 'convolution' THEN 2 * if(
            form = 'forward',
            n[2] * if(c[7] = 'True', n[1] / a[2], made / b[1]),
            n[3] * CASE c[8] WHEN 'True' THEN n[2] / b[2] WHEN 'False' THEN made / a[2] END
                * (mask[1]::INTEGER + mask[2]::INTEGER))
        WHEN 'attention' THEN 2 * made / d[lo + 2][4] / greatest(a[seq], 1)
            * if(form = 'forward', a[4] + d[lo + 2][4], 3 * a[4] + 2 * d[lo + 2][4])
            * CASE
                WHEN reach[1] IS NOT NULL OR reach[2] IS NOT NULL AND c[flag] = 'False'
                THEN _pairs_within(a[seq], b[seq], if(c[flag] = 'True', 0, coalesce(reach[2], a[seq])))
                    - _pairs_within(a[seq], b[seq], -1 - coalesce(reach[1], b[seq]))
                WHEN a[seq] <> b[seq] OR c[flag] = 'False' THEN a[seq] * b[seq]
                WHEN c[flag] = 'True' THEN a[seq] * b[seq] / 2
            END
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
        ELSE list_sum(held[lo:hi] || [0]) + outputs * made * CASE
            WHEN in_place THEN size[1]
            WHEN form = 'bool' THEN 1
            WHEN category = 'matmul' AND t[flag] = 'Scalar' THEN asked[flag]
            WHEN op LIKE '_scaled_grouped%' THEN 2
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
