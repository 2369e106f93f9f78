"""Simulators that write synthetic Kineto traces of jobs whose truth is known.

`training` is a distributed job with faults, and its names are exported here. `draw` makes jobs with
the quirks of real recordings, each with a change and its true effect, and `compare` holds tracewh's
replay against that. `python -m benchmarks.simulate QUIRK SEED FOLDER` writes one of those.
"""

from benchmarks.simulate.training import (
    ALL_REDUCE,
    BACKWARD_GEMM,
    FIRST_STEP,
    GELU,
    GEMM,
    LOADER,
    OPTIMIZER,
    Fault,
    Job,
    SlowLink,
    step_ns,
    step_ns_without_faults,
    write,
)

__all__ = [
    "ALL_REDUCE",
    "BACKWARD_GEMM",
    "FIRST_STEP",
    "GELU",
    "GEMM",
    "LOADER",
    "OPTIMIZER",
    "Fault",
    "Job",
    "SlowLink",
    "step_ns",
    "step_ns_without_faults",
    "write",
]
