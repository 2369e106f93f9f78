"""Kernels with correlation 0."""

from tests.traces import annotation, call, kernel, rows

LAUNCH = "hipExtLaunchKernel"


def test_a_call_is_known_by_its_kernel_arg_or_by_the_collective_around_it(warehouse):
    db = warehouse(
        [
            call(1, 1, 11, LAUNCH, kernel="_Z4slowPf.kd"),
            call(3, 1, 12, LAUNCH, kernel="dropped(float*)"),
            call(5, 1, 13, LAUNCH, kernel="quick(float*)"),
            call(7, 1, 14, LAUNCH),
            call(10, 1, 15, LAUNCH),
            annotation("nccl:all_reduce", 9, 3),
            kernel("quick(float*)", 20, 1, stream=1),
            kernel("slow(float*)", 30, 1, stream=2),
            kernel("rcclGenericKernel", 40, 1, stream=3),
        ]
    )

    assert rows(db, "SELECT launch_id FROM _device_events ORDER BY ts_ns") == [(2,), (0,), (4,)]
