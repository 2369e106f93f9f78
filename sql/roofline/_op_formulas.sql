-- The ops that have a formula. Wrappers such as `linear` have none, so their children count.
-- Positions count from 1: arguments `lo` to `hi` are read, and `flag` is the one that holds
-- `is_causal`, the reduced dimensions or a product's `out_dtype`. An `out=` tensor lies beyond `hi`.
CREATE OR REPLACE VIEW _op_formulas AS
SELECT 'aten::' || op || suffix AS name, category, form, lo, hi, flag, op, suffix = '_' AS in_place
FROM (
    SELECT *, unnest(string_split(ops, ' ')) AS op
    FROM (VALUES
        ('matmul', 'mm', 1, 2, 3, 'mm bmm'),
        ('matmul', 'mm', 1, 5, 7, '_scaled_mm'),
        ('matmul', 'mm', 1, 9, 10, '_scaled_mm_v2'),
        ('matmul', 'grouped', 1, 4, 5, '_grouped_mm'),
        ('matmul', 'grouped', 1, 6, 8, '_scaled_grouped_mm'),
        ('matmul', 'grouped', 1, 10, 11, '_scaled_grouped_mm_v2'),
        ('matmul', 'addmm', 1, 3, 0, 'addmm baddbmm _addmm_activation'),
        ('convolution', 'forward', 1, 3, 0, 'convolution _convolution'),
        ('convolution', 'backward', 1, 3, 0, 'convolution_backward'),
        ('attention', 'forward', 1, 3, 5, '_scaled_dot_product_flash_attention'),
        ('attention', 'forward', 1, 3, 5, '_scaled_dot_product_flash_attention_for_cpu'),
        ('attention', 'forward', 1, 3, 7, '_scaled_dot_product_efficient_attention'),
        ('attention', 'forward', 1, 3, 7, '_scaled_dot_product_cudnn_attention'),
        ('attention', 'forward', 1, 3, 9, '_flash_attention_forward'),
        ('attention', 'backward', 2, 4, 8, '_scaled_dot_product_flash_attention_for_cpu_backward'),
        ('attention', 'backward', 2, 4, 12, '_scaled_dot_product_flash_attention_backward'),
        ('attention', 'backward', 2, 4, 12, '_scaled_dot_product_efficient_attention_backward'),
        ('attention', 'backward', 2, 4, 15, '_scaled_dot_product_cudnn_attention_backward'),
        ('attention', 'backward', 2, 4, 12, '_flash_attention_backward'),
        ('norm', 'forward', 1, 1, 0, '_softmax _log_softmax'),
        ('norm', 'forward', 1, 5, 0, 'native_layer_norm native_group_norm _fused_rms_norm '
            'native_batch_norm cudnn_batch_norm miopen_batch_norm _native_batch_norm_legit'),
        ('norm', 'backward', 1, 2, 0, '_softmax_backward_data _log_softmax_backward_data'),
        ('norm', 'backward', 1, 7, 0, 'native_layer_norm_backward native_group_norm_backward '
            '_fused_rms_norm_backward native_batch_norm_backward cudnn_batch_norm_backward '
            'miopen_batch_norm_backward'),
        ('reduction', 'typed', 1, 1, 2, 'sum mean prod'),
        ('reduction', 'same', 1, 1, 2, 'amax amin max min argmax argmin var std logsumexp'),
        ('reduction', 'same', 1, 1, 3, 'linalg_vector_norm'),
        ('reduction', 'bool', 1, 1, 2, 'all any'),
        ('elementwise', 'same', 1, 1, 0, 'neg abs relu gelu silu mish elu leaky_relu hardtanh '
            'hardswish hardsigmoid softplus floor ceil round sign bitwise_not'),
        ('elementwise', 'float', 1, 1, 0,
            'exp expm1 log log1p log2 sqrt rsqrt reciprocal sin cos tanh sigmoid erf'),
        ('elementwise', 'same', 1, 2, 0, 'add sub rsub mul pow maximum minimum remainder clamp_min '
            'clamp_max bitwise_and bitwise_or bitwise_xor masked_fill threshold_backward '
            'gelu_backward silu_backward tanh_backward sigmoid_backward native_dropout_backward'),
        ('elementwise', 'float', 1, 2, 0, 'div'),
        ('elementwise', 'same', 1, 3, 0, 'addcmul addcdiv lerp clamp where'),
        ('elementwise', 'bool', 1, 1, 0, 'logical_not isnan'),
        ('elementwise', 'bool', 1, 2, 0, 'eq ne lt le gt ge logical_and logical_or'),
        ('elementwise', 'write', 2, 2, 0, 'copy fill zero')
    ) AS groups(category, form, lo, hi, flag, ops)
), (VALUES (''), ('_')) AS suffixes(suffix)
WHERE if(suffix = '', form <> 'write', category = 'elementwise' OR form = 'addmm');
