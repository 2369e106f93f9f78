-- `uses_tensor_cores(name)` says whether a kernel's name shows that it runs on NVIDIA's tensor
-- cores or AMD's matrix cores. Replace it to teach the views about your own kernels.
CREATE OR REPLACE MACRO uses_tensor_cores(name) AS
regexp_matches(
    name,
    -- Instruction shapes and names, then cuBLAS, cuDNN and CUTLASS, attention, Triton, then AMD.
    '[hs]884|[hsc]1688|i8816|16816|[hiwg]mma|_u?mma(?:_|$)|tcgen05|tensorop|(?:Mma|Class)TensorOp'
    || '|xmma_\w*gemm|xmma_sparse|nvjet|cutlass3x|GemmUniversal|deep_gemm.*(?:gemm|mqa)|[mM]arlin'
    || '|[mM]achete|^bmm_\w+_m\d+x\d|cudnn_generated.*(?:sdpa|[mM]atmul)'
    || '|dgrad_1x1_stride_2x2|first_layer_wgrad_kernel|conv1x1|conv2d_c1_k1|direct_group'
    || '|[fF]lash_?(?:[aA]ttn|fwd|bwd|fprop|bprop)|[fF]mha|attn_fwd|^bwd_kernel_d[kq]|kernel_mha'
    || '|PrefillWith\w*KVCache|MLAPaged?Attention|unified_attention|^_fwd_(?:grouped_kernel|kernel$)'
    || '|^triton_tem_|^gemm_fusion|^fused_moe_kernel|matmul_ogs|^_w8a8_block_\w+_matmul'
    || '|Cijk_\w*_MI\d+x\d|mfma|[xX]dl|^igemm_\w+_wt\d+x|aiter(?:::|\d+)(?:fmoe|mla|pa)_[abf]'
)
-- The same libraries have kernels for the ordinary cores, and helpers that multiply nothing.
AND NOT regexp_matches(
    name,
    '^triton_(?:poi|red|per)_|[sS]imt|_ffma|ReduceSplitK|splitkv(?:_mla)?_combine|FwdCombine'
    || '|BwdP(?:re|ost)process|flash_bwd_(?:dot_do_o|convert|clear)|fmha_bwd_(?:dot_do_o|convert)'
    || '|marlin_repack|deep_gemm.*transpose|fmhaReduction'
);
