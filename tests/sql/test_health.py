import pytest

import tracewh
from tests.cli_support import cli
from tests.traces import call, frame, kernel, op, rows, step, write_trace
from tracewh.query.library import Library
from tracewh.query.requirements import NEEDS

pytestmark = pytest.mark.slow

SHAPED = op("mm", 15, 10, **{"Input Dims": [[2, 2]]})
HEALTHY = [step(1, 10, 100), SHAPED, call(20, 2, 1), kernel("gemm", 30, 10, 1)]


def health(db):
    return rows(db, "SELECT problem, events FROM trace_health ORDER BY problem")


@pytest.mark.parametrize(
    ("entries", "problems"),
    [
        (HEALTHY, []),
        ([*HEALTHY, kernel("lost", 0, 0, 1)], [("lost_timestamps", 1)]),
        ([*HEALTHY, kernel("a", 50, 1, 9), kernel("b", 60, 1)], [("no_launch", 2)]),
        ([*HEALTHY, kernel("early", 12, 1, 1)], [("kernel_before_launch", 1)]),
        ([*HEALTHY, kernel("a", 39, 1, 1), kernel("b", 40, 1, 1)], [("stream_overlap", 1)]),
        ([*HEALTHY, op("backwards", 70, -3)], [("damaged", None)]),
        ([*HEALTHY, step(1, 200, 10)], [("repeated_steps", 1)]),
        (HEALTHY[1:], [("no_steps", None)]),
        (HEALTHY[:3], [("no_device_events", None)]),
        ([HEALTHY[0], op("mm", 15, 10), *HEALTHY[2:]], [("no_shapes", None)]),
    ],
)
def test_each_problem_is_found_alone(warehouse, entries, problems):
    assert health(warehouse(entries)) == problems


def test_missing_ranks_are_reported_once(warehouse):
    db = warehouse(HEALTHY, HEALTHY[::-1], distributedInfo={"world_size": 8})

    assert rows(db, "SELECT rank, problem, events FROM trace_health") == [(0, "missing_ranks", 6)]


def test_analyze_says_that_a_file_was_cut_and_repaired(tmp_path):
    path = write_trace(tmp_path / "trace.json", [*HEALTHY, op("quote", 50, 1), op("cut", 60, 1)])
    path.write_text(path.read_text().replace("quote", 'a "quote"')[:-30])

    printed = " ".join(cli("analyze", path, "-w", tmp_path / "wh").stdout.split())

    assert health(tracewh.open(tmp_path / "wh")) == [("repaired", 1), ("truncated", None)]
    assert "Trace health: The file ends after 5 entries" in printed
    assert "Also in trace_health: repaired" in printed


def test_show_says_why_a_view_is_empty(tmp_path):
    path = write_trace(tmp_path / "trace.json", [frame("main", 5, 50), SHAPED])
    tracewh.ingest(path, tmp_path / "wh", skip_debug=True)

    assert "ProfilerActivity.CUDA" in cli("show", "gpu_events", "-w", tmp_path / "wh").stderr
    assert "--skip-debug" in cli("show", "frames", "-w", tmp_path / "wh").stderr
    filled = cli("show", "op_breakdown", "-w", tmp_path / "wh")
    assert ("mm" in filled.stdout.split(), filled.stderr) == (True, "")


def test_views_declare_only_known_needs():
    declared = " ".join(file.tags.get("needs", "") for file in Library().definitions.values())

    assert {"device"} <= set(declared.replace(",", " ").split()) <= set(NEEDS)


def timed(db):
    return rows(db, "SELECT problem, dur_ns // 1000 FROM trace_health WHERE dur_ns IS NOT NULL")


def launches(*names, call_us=5, every_us=10_000):
    return [
        entry
        for n, name in enumerate(names, 1)
        for entry in (
            call(every_us * n, call_us, n),
            kernel(name, every_us * n + call_us + 5, 50, n),
        )
    ]


CAPTURE = [call(50_000 + 10 * n, 5, 100 + n) for n in range(5)]


@pytest.mark.parametrize(
    ("entries", "problems"),
    [
        (launches("a", "b", call_us=4000), [("warm_up", 8000)]),
        (launches(*"a" * 30, call_us=4000), []),
        (
            [call(10, 400_000, 9, "cudaFree"), *launches("a", every_us=500_000)],
            [("warm_up", 400_000)],
        ),
        ([call(10, 5, 1), kernel("a", 20, 400_000, 1), call(30, 400_000, 9, "cudaFree")], []),
        ([op("_compile.compile_inner (dynamo_timed)", 10, 90_000)], [("warm_up", 90_000)]),
        ([*launches("a"), *CAPTURE, op("wait", 51_000, 9000)], [("dropped_device_events", 10_000)]),
        (
            [
                *launches("a"),
                call(49_000, 5, 99, "cudaStreamBeginCapture"),
                *CAPTURE,
                op("wait", 51_000, 9000),
            ],
            [],
        ),
        (
            [
                *launches("a"),
                call(10_020, 45, 9, "hipDeviceSynchronize"),
                kernel("b", 10_061, 900_000, 1),
            ],
            [("overlong_kernels", 899_996)],
        ),
        ([*launches("a", "b", every_us=40), kernel("in its graph", 51, 45, 1)], []),
        (
            [*launches("a"), call(20_000, 5, 9, "cudaGraphLaunch"), op("wait", 20_010, 9990)],
            [("dropped_device_events", 10_000)],
        ),
        (
            [
                *launches("a"),
                *(each | {"name": "cudaLaunchHostFunc"} for each in CAPTURE),
                op("wait", 51_000, 9000),
            ],
            [],
        ),
        (
            [
                e
                for n in (1, 2, 3)
                for e in (
                    step(n, 70_000 * n, 70_000),
                    call(70_000 * n + 5, 60_000, n, "cudaHostAlloc"),
                )
            ],
            [],
        ),
        ([call(10, 9000, 9, "cudaDeviceSynchronize"), *launches("a")], [("earlier_work", 9000)]),
        (
            [
                e
                for n in range(1, 9)
                for e in (call(500 * n, 5, n), kernel("late clock", 500 * n + 3000, 20, n))
            ],
            [],
        ),
    ],
    ids=[
        "first launches",
        "slow launches",
        "a handle",
        "a wait",
        "compiling",
        "dropped",
        "a capture",
        "past a sync",
        "dependent launches",
        "a lost graph",
        "host functions",
        "in every step",
        "a first sync",
        "a clock",
    ],
)
def test_the_time_that_a_problem_touches(warehouse, entries, problems):
    assert timed(warehouse(entries)) == problems


def test_a_kernel_that_is_stamped_too_early_hides_no_dropped_events(warehouse):
    kept = [e for n in (1, 600) for e in (call(100 * n, 5, n), kernel("a", 100 * n + 9, 5, n))]
    early = [call(70_000, 5, 9), kernel("b", 50, 5, 9)]

    found = timed(warehouse([*kept, *(call(1000 * n, 5, n) for n in range(10, 50)), *early]))

    assert "dropped_device_events" in dict(found)
