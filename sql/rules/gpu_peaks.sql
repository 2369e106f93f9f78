-- Published dense peaks, with the rows of `own_gpu_peaks`. One row per GPU.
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
-- is_own       BOOLEAN  Whether the row is from `own_gpu_peaks`, and so wins over a built-in one.
-- fp4_tflops   DOUBLE   Peak for FP4.
--
-- @scope: constant
-- @order: gpu
CREATE OR REPLACE VIEW gpu_peaks AS
SELECT
    gpu, pattern, COLUMNS('_(gib|s)$|(32|16|8)_tflops$')::DOUBLE, is_own,
    fp4_tflops::DOUBLE AS fp4_tflops
FROM (
    SELECT *, false AS is_own
    FROM (VALUES
        ('V100 SXM2', 'V100-SXM2', NULL, 15.7, NULL, 125, NULL, NULL, NULL, 900),
        ('A100 40 GB', 'A100-(SXM4|PCIE|PG)[-\w]*$', 40, 19.5, 156, 312, 312, NULL, NULL, 1555),
        ('A100 SXM 80 GB', 'A100-(SXM4|PG)[-\w]*$', 80, 19.5, 156, 312, 312, NULL, NULL, 2039),
        ('L4', '\bL4$', NULL, 30.3, 60, 121, 121, 242, NULL, 300),
        ('L40S', '\bL40S$', NULL, 91.6, 183, 362, 362, 733, NULL, 864),
        ('H20', '\bH20$', NULL, NULL, 74, 148, 148, 296, NULL, 4000),
        ('H100 SXM', 'H100 (80GB HBM3|SXM\d?)$', NULL, 67, 494.5, 989, 989, 1979, NULL, 3350),
        ('H100 PCIe', 'H100 PCIe$', NULL, 51, 378, 756, 756, 1513, NULL, 2000),
        ('H200 SXM', '\bH200$', NULL, 67, 494.5, 989, 989, 1979, NULL, 4800),
        ('H800 SXM', '\bH800( SXM\d?)?$', NULL, 67, 494.5, 989, 989, 1979, NULL, 3350),
        ('B200 SXM', '\bB200$', NULL, NULL, 1125, 2250, 2250, 4500, 9000, 8000),
        ('B300 SXM', '\bB300( SXM\d?( \w+)?)?$', NULL, NULL, 1125, 2250, 2250, 4500, NULL, 8000),
        ('GB10', '\bGB10$', NULL, NULL, NULL, NULL, NULL, NULL, 500, 273),
        ('GB200', '\bGB200$', NULL, 80, 1250, 2500, 2500, 5000, 10000, 8000),
        ('GB300', '\bGB300$', NULL, 80, 1250, 2500, 2500, 5000, 15000, 8000),
        ('MI210', 'MI210\b', NULL, 45.3, NULL, 181, 181, NULL, NULL, 1600),
        ('MI300X', 'MI300X\b', 192, 163.4, 653.7, 1307.4, 1307.4, 2614.9, NULL, 5300),
        ('MI325X', 'MI325(X\b|[ _]OAM)', 256, 163.4, 653.7, 1300, 1300, 2610, NULL, 6000),
        ('MI350X', 'MI350(X\b|[ _]OAM)', 288, 144, NULL, 2300, 2300, 4600, 9200, 8000),
        ('MI355X', 'MI355(X\b|[ _]OAM)', 288, 157.3, NULL, 2500, 2500, 5000, 10100, 8000)
    ) AS published(
        gpu, pattern, memory_gib,
        fp32_tflops, tf32_tflops, fp16_tflops, bf16_tflops, fp8_tflops, fp4_tflops, gb_per_s
    )
    UNION ALL BY NAME
    SELECT *, true AS is_own FROM own_gpu_peaks
);
