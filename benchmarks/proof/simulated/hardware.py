"""The simulated GPUs, by their vendor's dense peaks, and the hosts that drive them."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace

from benchmarks.simulate.process import Machine
from benchmarks.simulate.recorder import Profiler
from benchmarks.simulate.vendors import CUDA


@dataclass(frozen=True)
class Gpu:
    name: str
    properties: Mapping[str, int]  # As the profiler records them.
    tflops: Mapping[str, float]
    memory_gbps: float
    link_gbps: float  # In one direction.
    gemms: Mapping[str, str]
    convolution: str


A100 = Gpu(
    "NVIDIA A100-SXM4-80GB",
    {"totalGlobalMem": 85_097_971_712, "computeMajor": 8, "computeMinor": 0, "numSms": 108},
    {"bf16": 312, "tf32": 156, "fp32": 19.5},
    2_039,
    300,
    {
        "bf16": "ampere_bf16_s16816gemm_bf16_256x128_ldg8_f2f_stages_64x3_tn",
        "tf32": "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_256x128_16x3_tn_align4>"
        "(cutlass_80_tensorop_s1688gemm_256x128_16x3_tn_align4::Params)",
        "fp32": "ampere_sgemm_128x128_tn",
    },
    "sm80_xmma_{}_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize256x128x32_stage3",
)
H100 = Gpu(
    "NVIDIA H100 80GB HBM3",
    {"totalGlobalMem": 85_018_279_936, "computeMajor": 9, "computeMinor": 0, "numSms": 132},
    {"bf16": 989, "tf32": 494, "fp32": 67},
    3_350,
    450,
    {
        "bf16": "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x256x64_warpgroupsize2x1x1",
        "tf32": "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x256x32_warpgroupsize2x1x1",
        "fp32": "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_ffma",
    },
    "sm90_xmma_{}_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize128x128x64",
)


@dataclass(frozen=True)
class Hardware:
    gpu: Gpu
    machine: Machine
    # The parts of each peak that good kernels reach.
    math_share: float
    memory_share: float
    link_share: float

    def math_ns(self, flops: float, precision: str = "bf16", share: float | None = None) -> float:
        return flops / (1_000 * self.gpu.tflops[precision] * (share or self.math_share))

    def memory_ns(self, size: float) -> float:
        return size / (self.gpu.memory_gbps * self.memory_share)


def draw_hardware(rng: random.Random, gpu: Gpu | None = None) -> Hardware:
    gpu = gpu or rng.choice([A100, H100])
    profiler = Profiler(
        tick_ns=1,
        has_sync_records=rng.random() < 0.5,
        marks_full_queue=True,
        moves_runtime_calls=False,
        loses_collective_links=False,
    )
    machine = Machine(
        replace(CUDA, device=gpu.name),
        {purpose: names[0] for purpose, names in CUDA.calls.items()},
        profiler,
        noise=rng.uniform(0.01, 0.04),
        op_ns=rng.randint(6_000, 12_000),
        call_ns=rng.randint(3_500, 6_000),
        latency_ns=rng.randint(3_000, 8_000),
        gap_ns=rng.randint(1_000, 2_000),
        wake_ns=rng.randint(2_000, 8_000),
        queue_depth=1_024,
    )
    shares = rng.uniform(0.62, 0.8), rng.uniform(0.75, 0.9), rng.uniform(0.7, 0.85)
    return Hardware(gpu, machine, *shares)
