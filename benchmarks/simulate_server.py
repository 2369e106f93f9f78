"""A synthetic Kineto trace of a server, whose batches and step times are known.

Decode steps replay a graph, and prefills run eagerly. The host schedules a step while the device
still runs the one before it, so a mark is much shorter than its step. Times are nanoseconds.

`python -m benchmarks.simulate_server FILE` writes the example.
"""

import gzip
import json
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.simulate import kineto


class Batch(NamedTuple):
    prefill_tokens: int
    decodes: int


EXAMPLE = (Batch(4096, 0), *[Batch(0, 8)] * 12, Batch(2048, 8), *[Batch(0, 9)] * 10)
_LAYERS = 8
_NORM = "void vllm::fused_add_rms_norm_kernel<c10::BFloat16, 8>(c10::BFloat16*)"
_GEMM = "nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT"
_ATTENTION = "void flash::flash_fwd_splitkv_kernel<Flash_fwd_kernel_traits<128>>(Flash_fwd_params)"
_ACTIVATION = "void vllm::act_and_mul_kernel<c10::BFloat16, &vllm::silu_kernel>(c10::BFloat16*)"
_SAMPLING = "void flashinfer::sampling::TopKTopPSamplingFromProbKernel<1024u>(float*)"
# A layer's ops and kernels, each with a fixed time and a time for each token.
_LAYER = (
    ("_C::fused_add_rms_norm", _NORM, 12_000, 10),
    ("aten::mm", _GEMM, 150_000, 210),
    ("_vllm_fa2_C::varlen_fwd", _ATTENTION, 130_000, 120),
    ("aten::mm", _GEMM, 520_000, 700),
    ("_C::silu_and_mul", _ACTIVATION, 14_000, 25),
    ("aten::mm", _GEMM, 260_000, 350),
)


class Server:
    def __init__(self, batches: Sequence[Batch] = EXAMPLE) -> None:
        self.entries: list[dict[str, Any]] = []
        # When each step's last device event ends.
        self.finishes_ns: list[int] = []
        self._random = random.Random(0)
        self._host_ns = self._device_ns = 10**9
        self._correlation = 0
        for batch in batches:
            self._step(batch)

    def _span(self, cat: str, name: str, start_ns: int, end_ns: int, **args: int) -> None:
        pid, tid = (0, 7) if "stream" in args else (900, 900)
        self.entries.append(kineto.span(cat, name, pid, tid, start_ns, end_ns, args))

    def _call(self, name: str, dur_ns: int) -> None:
        start_ns = self._host_ns + 2_000
        self._host_ns, self._correlation = start_ns + dur_ns, self._correlation + 1
        self._span("cuda_runtime", name, start_ns, self._host_ns, correlation=self._correlation)

    def _run(self, name: str, dur_ns: int, cat: str = "kernel") -> None:
        start_ns = max(self._host_ns + 4_000, self._device_ns + 1_000)
        self._device_ns = start_ns + round(self._random.gauss(dur_ns, dur_ns / 100))
        ids = {"device": 0, "stream": 7, "correlation": self._correlation}
        self._span(cat, name, start_ns, self._device_ns, **ids)

    def _op(self, name: str, kernel: str, dur_ns: int) -> None:
        start_ns = self._host_ns + 25_000
        self._host_ns = start_ns + 10_000
        self._call("cudaLaunchKernel", 5_000)
        self._run(kernel, dur_ns)
        self._host_ns += 3_000
        self._span("cpu_op", name, start_ns, self._host_ns)

    def _step(self, batch: Batch) -> None:
        start_ns, tokens = self._host_ns, sum(batch)
        self._host_ns += 400_000
        self._call("cudaMemcpyAsync", 8_000)
        self._run("Memcpy HtoD (Pinned -> Device)", 3_000, "gpu_memcpy")
        if not batch.prefill_tokens:
            self._call("cudaGraphLaunch", 90_000)
        for op, kernel, fixed_ns, token_ns in _LAYER * _LAYERS:
            if batch.prefill_tokens:
                self._op(op, kernel, fixed_ns + tokens * token_ns)
            else:
                self._run(kernel, fixed_ns + tokens * token_ns)
        self._host_ns += 20_000
        context = f"context_{int(batch.prefill_tokens > 0)}({batch.prefill_tokens})"
        mark = f"execute_{context}_generation_{batch.decodes}({batch.decodes})"
        self._span("user_annotation", mark, start_ns, self._host_ns)

        self._op("flashinfer::top_k_top_p_sampling_from_probs", _SAMPLING, 300_000)
        if self.finishes_ns:
            # It waits for the tokens of the step before.
            self._call("cudaEventSynchronize", max(self.finishes_ns[-1] - self._host_ns, 0) + 6_000)
        self.finishes_ns.append(self._device_ns)
        self._host_ns += 300_000

    def write(self, file: Path) -> None:
        device = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 85 * 10**9}
        header: dict[str, Any] = {"traceName": "synthetic server", "deviceProperties": [device]}
        header["baseTimeNanoseconds"] = 1_700_000_000 * 10**9
        text = json.dumps(header | {"traceEvents": self.entries}, indent=1)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    Server().write(Path(sys.argv[1]))
