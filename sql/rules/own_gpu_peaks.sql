-- Your additions to `gpu_peaks`. Empty until sql/own_gpu_peaks.sql in the warehouse replaces it;
-- that file may leave columns out. One row per GPU.
--
-- gpu          VARCHAR  Name of the part.
-- pattern      VARCHAR  Regular expression sought in the device's name; NULL to match `gpu` exactly.
-- memory_gib   DOUBLE   Memory that the device must have, within 10%; NULL for any.
-- fp32_tflops  DOUBLE   Peak for FP32.
-- tf32_tflops  DOUBLE   Peak for TF32.
-- fp16_tflops  DOUBLE   Peak for FP16.
-- bf16_tflops  DOUBLE   Peak for BF16.
-- fp8_tflops   DOUBLE   Peak for FP8.
-- gb_per_s     DOUBLE   Memory bandwidth.
-- fp4_tflops   DOUBLE   Peak for FP4.
--
-- @scope: constant
CREATE OR REPLACE VIEW own_gpu_peaks AS
SELECT
    NULL::VARCHAR AS gpu, NULL::VARCHAR AS pattern, NULL::DOUBLE AS memory_gib,
    NULL::DOUBLE AS fp32_tflops, NULL::DOUBLE AS tf32_tflops, NULL::DOUBLE AS fp16_tflops,
    NULL::DOUBLE AS bf16_tflops, NULL::DOUBLE AS fp8_tflops, NULL::DOUBLE AS gb_per_s,
    NULL::DOUBLE AS fp4_tflops
WHERE false;
