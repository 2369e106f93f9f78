-- Published dense peaks, with the rows of `own_gpu_peaks`. One row per GPU.
--
-- gpu          VARCHAR  Name of the part.
-- pattern      VARCHAR  Regular expression sought in the recorded device name; NULL to match `gpu` exactly.
-- memory_gib   DOUBLE   Memory that the device must have, within 10%; NULL for any.
-- fp32_tflops  DOUBLE   Peak for FP32.
-- tf32_tflops  DOUBLE   Peak for TF32.
-- fp16_tflops  DOUBLE   Peak for FP16.
-- bf16_tflops  DOUBLE   Peak for BF16.
-- fp8_tflops   DOUBLE   Peak for FP8.
-- gb_per_s     DOUBLE   Memory bandwidth.
-- is_own       BOOLEAN  Whether the row is from `own_gpu_peaks`, and so wins over a built-in one.
--
-- @scope: constant
-- @order: gpu
CREATE OR REPLACE VIEW gpu_peaks AS
SELECT gpu, pattern, COLUMNS('_(gib|tflops|s)$')::DOUBLE, is_own
FROM (
    SELECT *, false AS is_own
    FROM (VALUES
        ('V100 SXM2', 'V100-SXM2', NULL, 15.7, NULL, 125, NULL, NULL, 900),
        ('A100 40 GB', 'A100-(SXM4|PCIE|PG)[-\w]*$', 40, 19.5, 156, 312, 312, NULL, 1555),
        ('A100 SXM 80 GB', 'A100-(SXM4|PG)[-\w]*$', 80, 19.5, 156, 312, 312, NULL, 2039),
        ('H100 SXM', 'H100 (80GB HBM3|SXM\d?)$', NULL, 67, 494.5, 989, 989, 1979, 3350),
        ('H100 PCIe', 'H100 PCIe$', NULL, 51, 378, 756, 756, 1513, 2000),
        ('H200 SXM', '\bH200$', NULL, 67, 494.5, 989, 989, 1979, 4800),
        ('B200 SXM', '\bB200$', NULL, NULL, 1125, 2250, 2250, 4500, 8000),
        ('MI210', 'MI210\b', NULL, 45.3, NULL, 181, 181, NULL, 1600),
        ('MI300X', 'MI300X\b', 192, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 5300)
    ) AS published(
        gpu, pattern, memory_gib,
        fp32_tflops, tf32_tflops, fp16_tflops, bf16_tflops, fp8_tflops, gb_per_s
    )
    UNION ALL BY NAME
    SELECT *, true AS is_own FROM own_gpu_peaks
);
