"""A transformer and a convolutional network, as lists of ops. By default both are well tuned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.proof.simulated import ops
from benchmarks.proof.simulated.hardware import Hardware
from benchmarks.proof.simulated.ops import BF16, FLOAT, FLOOR_NS, Kernel, Op

_SEQUENCE, _HEAD = 1_024, 128
# Each eager op, with how many tensors it reads and writes.
_EAGER = {
    ("norm", False): "add 2 1, pow 1 1, mean 1 0, mul 1 1, mul 1 1",
    ("norm", True): "mul 2 1, sum 1 0, mul 1 1, mul 2 1, sum 1 0, mul 1 1, div 1 1, add 2 1",
    ("gate", False): "silu 1 1, mul 2 1",
    ("gate", True): "mul 2 1, mul 2 1, silu_backward 2 1",
}
_FUSED = {
    ("norm", False): ("triton_red_fused_add_mean_mul_pow_rsqrt_0", 2, 2),
    ("norm", True): ("triton_red_fused_add_div_mul_pow_sum_1", 3, 1),
    ("gate", False): ("triton_poi_fused_mul_silu_2", 2, 1),
    ("gate", True): ("triton_poi_fused_mul_silu_silu_backward_3", 3, 2),
}


class Layer(NamedTuple):
    forward: Sequence[Op]
    backward: Sequence[Op]

    @property
    def device_ns(self) -> float:
        return sum(k.dur_ns for op in (*self.forward, *self.backward) for k in op.kernels)


def chain(*parts: Layer) -> Layer:
    return Layer(
        [op for part in parts for op in part.forward],
        [op for part in reversed(parts) for op in part.backward],
    )


@dataclass(frozen=True)
class Transformer:
    hardware: Hardware
    tokens: int
    width: int
    precision: str = "bf16"
    is_fused: bool = True
    unaligned_share: float = 0.2

    def block(self) -> Layer:
        width, norm = self.width, self._pointwise("norm", self.width)
        return chain(
            norm,
            self.linear(width, 3 * width),
            self._attention(),
            self.linear(width, width),
            norm,
            self.linear(width, 6 * width),
            self._pointwise("gate", 3 * width),
            self.linear(3 * width, width),
        )

    def linear(self, k: int, n: int) -> Layer:
        def product(*sides: int) -> Op:
            return ops.matmul(self.hardware, *sides, self.precision, self.unaligned_share)

        m = self.tokens
        return Layer(
            [product(m, k, n)], [product(n, m, k)._replace(gradients=k * n), product(m, n, k)]
        )

    def _attention(self) -> Layer:
        shape = (self.tokens // _SEQUENCE, _SEQUENCE, self.width // _HEAD, _HEAD)
        causal_flops = 2 * self.tokens * _SEQUENCE * self.width
        dur_ns = self.hardware.math_ns(causal_flops, share=0.7 * self.hardware.math_share)
        forward = Kernel("void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits>()", dur_ns)
        backward = Kernel("void pytorch_flash::flash_bwd_dq_dk_dv_loop_kernel<>()", 2.5 * dur_ns)

        def args(tensors: int, causal_at: int) -> dict[str, list[object]]:
            rest = causal_at - tensors
            return {
                "Input Dims": [list(shape)] * tensors + [[]] * (rest + 1),
                "Input type": [BF16] * tensors + [""] * rest + ["Scalar"],
                "Concrete Inputs": [""] * causal_at + ["True"],
            }

        return Layer(
            [Op("aten::_flash_attention_forward", [forward], args(3, causal_at=8))],
            [Op("aten::_flash_attention_backward", [backward], args(5, causal_at=11))],
        )

    def _pointwise(self, kind: str, width: int) -> Layer:
        shape, dtype = (self.tokens, width), BF16 if self.precision == "bf16" else FLOAT

        def one_way(is_backward: bool) -> list[Op]:
            steps = [_FUSED[kind, is_backward]]
            if not self.is_fused:
                words = map(str.split, _EAGER[kind, is_backward].split(","))
                steps = [(f"aten::{op}", int(reads), int(writes)) for op, reads, writes in words]
            return [ops.streaming(self.hardware, op, shape, *io, dtype) for op, *io in steps]

        return Layer(one_way(False), one_way(True))


def convolution_block(hardware: Hardware, shape: ops.Shape, is_channels_last: bool) -> Layer:
    """A 3x3 convolution and its norm. Tensor cores take NHWC, so cuDNN converts NCHW for them."""
    channels = shape[1]
    weight = (channels, channels, 3, 3)
    math_ns = FLOOR_NS + hardware.math_ns(2 * math.prod(shape) * channels * 9)

    def conversion(name: str, tensor: ops.Shape) -> Kernel:
        kernel = f"void cudnn::engines_precompiled::{name}<__nv_bfloat16, __nv_bfloat16, float>()"
        # A transposition reaches less of the bandwidth than a plain pass.
        return Kernel(kernel, FLOOR_NS + 1.3 * hardware.memory_ns(4 * math.prod(tensor)))

    def kernels(kind: str, operands: Sequence[ops.Shape], result: ops.Shape) -> list[Kernel]:
        main = Kernel(hardware.gpu.convolution.format(kind), math_ns)
        if is_channels_last:
            return [main]
        before = [conversion("nchwToNhwcKernel", operand) for operand in operands]
        return [*before, main, conversion("nhwcToNchwKernel", result)]

    def norm(name: str, reads: int) -> Op:
        op = ops.streaming(hardware, name, shape, reads, 1)
        # The norm's sums run along the strided side in NHWC, which costs back some of the gain.
        slowdown = 1.08 if is_channels_last else 1
        return op._replace(kernels=[Kernel(name, slowdown * op.kernels[0].dur_ns)])

    forward = kernels("fprop", [shape, weight], shape)
    backward = kernels("dgrad", [shape, weight], shape) + kernels("wgrad", [shape, shape], weight)
    backward_inputs = ops.inputs([shape, shape, weight], BF16)
    return Layer(
        [
            Op("aten::cudnn_convolution", forward, ops.inputs([shape, weight], BF16)),
            norm("triton_red_fused__native_batch_norm_legit_functional_relu_0", 2),
        ],
        [
            norm("triton_red_fused_native_batch_norm_backward_threshold_backward_1", 3),
            Op("aten::convolution_backward", backward, backward_inputs, math.prod(weight)),
        ],
    )
