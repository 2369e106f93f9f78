"""How each vendor's profiler spells the same things. Of several spellings, a job draws one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Vendor:
    device: str
    runtime_category: str
    stream_arg: str
    calls: Mapping[str, Sequence[str]]
    copies: Mapping[str, str]
    gemms: Sequence[str]
    all_reduce: str = ""
    send_recv: str = ""
    names_kernel_in_launch: bool = False


def _twins(prefix: str) -> dict[str, Sequence[str]]:
    """The calls that CUDA and HIP name alike."""
    names = {
        "copy": "MemcpyAsync",
        "graph": "GraphLaunch",
        "record": "EventRecord",
        "stream_wait": "StreamWaitEvent",
        "stream_sync": "StreamSynchronize",
        "device_sync": "DeviceSynchronize",
    }
    return {purpose: [prefix + name] for purpose, name in names.items()}


CUDA = Vendor(
    "NVIDIA H100 80GB HBM3",
    "cuda_runtime",
    "stream",
    _twins("cuda")
    | {
        "launch": ["cudaLaunchKernel", "cudaLaunchKernelExC", "cuLaunchKernel"],
        "collective": ["cudaLaunchKernelExC", "cuLaunchKernelEx"],
        "blocking_copy": ["cudaMemcpy"],
    },
    {
        "from_pinned": "Memcpy HtoD (Pinned -> Device)",
        "to_pinned": "Memcpy DtoH (Device -> Pinned)",
        "from_pageable": "Memcpy HtoD (Pageable -> Device)",
        "to_pageable": "Memcpy DtoH (Device -> Pageable)",
        "peer": "Memcpy PtoP (Device -> Device)",
    },
    [
        "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64",
        "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_NNT",
        "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x64_32x6_nn_align4>(Params)",
    ],
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
    "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)",
)
_RCCL = "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)"
HIP = Vendor(
    "AMD Instinct MI300X",
    "cuda_runtime",
    "stream",
    _twins("hip")
    | {
        "launch": ["hipLaunchKernel", "hipExtModuleLaunchKernel", "hipModuleLaunchKernel"],
        "collective": ["hipExtLaunchKernel"],
        "blocking_copy": ["hipMemcpy", "hipMemcpyWithStream"],
    },
    {
        "from_pinned": "Memcpy HtoD (Host -> Device)",
        "to_pinned": "Memcpy DtoH (Device -> Host)",
        "from_pageable": "Memcpy HtoD (Host -> Device)",
        "to_pageable": "Memcpy DtoH (Device -> Host)",
        "peer": "Memcpy DtoD (Device -> Device)",
    },
    [
        "Cijk_Alik_Bljk_BBS_BH_Bias_HAS_SAV_UserArgs_MT256x224x64_MI16x16x1",
        "Cijk_Ailk_Bjlk_SB_MT64x64x16_MI16x16x4x1",
        "void ck::kernel_gemm_xdl_cshuffle_v3<ck::GridwiseGemm_xdl_cshuffle_v3>(Argument)",
    ],
    _RCCL,
    _RCCL,
    names_kernel_in_launch=True,
)
INTEL = Vendor(
    "Intel(R) Data Center GPU Max 1550",
    "xpu_runtime",
    "sycl queue",
    {
        "launch": ["urEnqueueKernelLaunch"],
        "copy": ["urEnqueueUSMMemcpy"],
        "stream_sync": [
            "urEventWait",
            "urQueueFinish",
            "zeEventHostSynchronize",
            "zeCommandListHostSynchronize",
        ],
    },
    {"from_pinned": "Memcpy H2D (HOST -> DEVICE)", "to_pinned": "Memcpy D2H (DEVICE -> HOST)"},
    ["gemm_kernel", "xetla::hgemm_caller<256, 256, 32, 64>", "gen_conv"],
)
