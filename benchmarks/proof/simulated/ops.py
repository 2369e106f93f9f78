"""Ops and their kernels, whose times follow from their shapes and the GPU."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.proof.simulated.hardware import Hardware

Shape = Sequence[int]
BF16, FLOAT = "c10::BFloat16", "float"
BYTES = {BF16: 2, FLOAT: 4}
# What a kernel takes to start and to drain, however little it does.
FLOOR_NS = 1_800

UNALIGNED_GEMM = (
    "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>"
    "(cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1::Params)"
)
_ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}>(int)"
_REDUCE = "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::{}> >()"
EAGER_KERNELS = {
    "aten::add": _ELEMENTWISE.format("CUDAFunctor_add<c10::BFloat16>"),
    "aten::copy_": _ELEMENTWISE.format("bfloat16_copy_kernel_cuda"),
    "aten::div": _ELEMENTWISE.format("BinaryFunctor<binary_internal::DivFunctor<float> >"),
    "aten::mean": _REDUCE.format("MeanOps<float, float, float, float>"),
    "aten::mul": _ELEMENTWISE.format("BinaryFunctor<binary_internal::MulFunctor<float> >"),
    "aten::pow": _ELEMENTWISE.format("pow_tensor_scalar_kernel_impl<float, float>"),
    "aten::silu": _ELEMENTWISE.format("silu_kernel"),
    "aten::silu_backward": _ELEMENTWISE.format("silu_backward_kernel"),
    "aten::sum": _REDUCE.format("func_wrapper_t<float, sum_functor<float, float, float> >"),
}


class Kernel(NamedTuple):
    name: str
    dur_ns: float


class Op(NamedTuple):
    name: str
    kernels: Sequence[Kernel]
    args: Mapping[str, Any]
    gradients: int = 0  # How many elements of the weights' gradients it completes.


def inputs(shapes: Sequence[Shape], dtype: str) -> dict[str, Any]:
    return {"Input Dims": [list(shape) for shape in shapes], "Input type": [dtype] * len(shapes)}


def matmul(hardware: Hardware, m: int, k: int, n: int, precision: str, unaligned: float) -> Op:
    """`unaligned` is the part of the peak reached where a side is no multiple of 8."""
    kernel, share = hardware.gpu.gemms[precision], None
    if precision == "fp32":
        share = 0.85  # Without tensor cores, the low peak is easy to come near.
    elif m % 8 or k % 8 or n % 8:
        kernel, share = UNALIGNED_GEMM, unaligned
    dur_ns = FLOOR_NS + hardware.math_ns(2 * m * k * n, precision, share)
    dtype = BF16 if precision == "bf16" else FLOAT
    return Op("aten::mm", [Kernel(kernel, dur_ns)], inputs([(m, k), (k, n)], dtype))


def streaming(
    hardware: Hardware, name: str, shape: Shape, reads: int, writes: int, dtype: str = BF16
) -> Op:
    """An op that memory bounds. Unless it is one of ATen's, its kernel has its name."""
    size = (reads + writes) * math.prod(shape) * BYTES[dtype]
    kernel = Kernel(EAGER_KERNELS.get(name, name), FLOOR_NS + hardware.memory_ns(size))
    return Op(name, [kernel], inputs([shape] * reads, dtype))


def adam(hardware: Hardware, weights: int) -> Op:
    kernel = "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4> >()"
    # It reads the weight, its gradient and two moments, and writes three of them.
    return Op("aten::_fused_adamw_", [Kernel(kernel, hardware.memory_ns(14 * weights))], {})
