-- The TFLOP/s that a row of gpu_peaks gives for products of a type; NULL if it gives none.
CREATE OR REPLACE MACRO _dtype_peak(peak, dtype, is_tf32) AS
CASE
    WHEN dtype = 'float' THEN if(is_tf32, peak.tf32_tflops, peak.fp32_tflops)
    WHEN dtype = 'c10::Half' THEN peak.fp16_tflops
    WHEN dtype = 'c10::BFloat16' THEN peak.bf16_tflops
    WHEN dtype ^@ 'c10::Float8' THEN peak.fp8_tflops
    WHEN dtype ^@ 'c10::Float4' THEN peak.fp4_tflops
END;
