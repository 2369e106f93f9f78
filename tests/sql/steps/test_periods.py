"""How long a step takes, and which is typical."""

import pytest

import tracewh
from benchmarks.simulate_server import Batch, Server
from tests.loops import launching
from tests.traces import annotation, call, kernel, memcpy, op, rows, step, value


def periods(db):
    return [ns // 1000 for (ns,) in rows(db, "SELECT period_ns FROM steps ORDER BY ts_ns")]


def typical(db):
    return rows(db, "SELECT step, step_ns // 1000 FROM _typical_step")


def back_to_back(*durations, start=1000):
    """Steps from 1, each with an op."""
    entries = []
    for number, dur in enumerate(durations, 1):
        entries += [step(number, start, dur), op("aten::mm", start + 1, 2)]
        start += dur
    return entries


def test_a_period_runs_from_finish_to_finish_where_the_host_is_ahead(warehouse):
    work = [launching("aten::mm", 1005 + 20 * n, 100, at=1020 + 100 * n) for n in range(3)]

    db = warehouse([*back_to_back(20, 20, 20), *work[0], *work[1], *work[2]])

    assert periods(db) == [120, 100, 100]
    assert rows(db, "SELECT DISTINCT dur_ns FROM steps") == [(20_000,)]


@pytest.mark.slow
@pytest.mark.parametrize("later", [step(9, 1100, 30), step(2, 5000, 30)], ids=["skipped", "paused"])
def test_a_break_in_the_recording_is_in_no_period(warehouse, later):
    assert periods(warehouse([step(1, 1000, 90), later])) == [90, 30]


@pytest.mark.slow
@pytest.mark.parametrize(
    "earlier",
    [
        [kernel("launched before recording", 900, 8100)],
        [call(1001, 2, 5000), memcpy(1005, 3, 5000, stream=9)],
    ],
    ids=["recorded", "unrecorded"],
)
def test_the_first_period_starts_when_earlier_work_is_done(warehouse, earlier):
    db = warehouse([step(1, 1000, 50), *launching("aten::mm", 1010, 500, at=9000), *earlier])

    assert periods(db) == [500]


@pytest.mark.slow
@pytest.mark.parametrize(
    "cause",
    [
        [call(1001, 2, 5000), memcpy(1005, 7990, 5000, stream=9), call(1010, 4, 5001)],
        [call(1010, 7980, 5001)],
    ],
    ids=["its own copy", "a slow launch"],
)
def test_a_wait_for_the_step_itself_is_in_its_period(warehouse, cause):
    db = warehouse([step(1, 1000, 8000), *cause, kernel("gemm", 9000, 9000, 5001)])

    assert periods(db) == [17_000]


def test_a_servers_wait_for_a_request_is_in_no_period(warehouse):
    decode, prefill = "step[DECODE bs=1]", "step[EXTEND bs=1 toks=9]"
    starts = {1000: decode, 1100: prefill, 900_000: prefill}

    db = warehouse([annotation(name, ts, 60) for ts, name in starts.items()])

    assert periods(db) == [60, 100, 60]


@pytest.mark.slow
def test_a_simulated_server_has_its_periods_and_a_typical_step_for_each_batch_type(tmp_path):
    server = Server([Batch(256, 0), *[Batch(0, 2)] * 5])
    server.write(tmp_path / "t.json.gz")
    finishes = server.finishes_ns
    decodes = [finishes[n] - finishes[n - 1] for n in range(1, 6)]

    db = tracewh.ingest(tmp_path / "t.json.gz", tmp_path / "warehouse")

    assert rows(db, "SELECT period_ns FROM steps WHERE step > 0 ORDER BY step") == [
        (ns,) for ns in decodes
    ]
    assert rows(db, "SELECT batch_type, step_ns, is_main FROM _run_steps ORDER BY step") == [
        ("prefill", finishes[0] - 10**9, False),
        ("decode", sorted(decodes)[2], True),
    ]
    assert value(db, "SELECT tokens_per_s FROM efficiency") == pytest.approx(
        2e9 / sorted(decodes)[2]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("durations", "expected"),
    [((30, 10, 20), (3, 20)), ((40, 10, 20, 30), (3, 20)), ((10, 20), (2, 20))],
    ids=["odd", "even", "not the first"],
)
def test_the_typical_step_has_the_median_period(warehouse, durations, expected):
    assert typical(warehouse(back_to_back(*durations))) == [expected]


@pytest.mark.slow
def test_warm_up_steps_are_not_typical(warehouse):
    compiling = [
        annotation("_compile.compile_inner (dynamo_timed)", ts, 5000) for ts in (1010, 10_010)
    ]

    assert typical(warehouse(back_to_back(9000, 8000, 50))) == [(2, 8000)]
    assert typical(warehouse(back_to_back(9000, 8000, 50) + compiling)) == [(3, 50)]
    assert typical(warehouse(back_to_back(9000) + compiling[:1])) == [(1, 9000)]


def test_a_servers_empty_steps_are_not_typical(warehouse):
    idle = [annotation("step[IDLE bs=0]", 2000 + 9000 * n, 60) for n in range(5)]

    assert typical(warehouse([annotation("step[DECODE bs=2]", 1000, 70), *idle])) == [(0, 70)]


def test_an_empty_last_step_is_not_typical(warehouse):
    db = warehouse([*back_to_back(100), step(2, 1100, 3)])

    assert (periods(db), typical(db)) == ([100, 3], [(1, 100)])
