import random

import pytest

import tracewh
from tests.cli_support import cli, error
from tests.traces import call, frame, kernel, op, step, write_trace
from tracewh.errors import TracewhError

pytestmark = pytest.mark.slow


def trace(steps, length=10_000):
    """Each step is a mapping from op names to durations."""
    for number, ops in enumerate(steps):
        ts = (number + 1) * length
        yield step(number, ts, length)
        for name, dur in ops.items():
            yield op(name, ts + 1, dur)
            ts += dur + 1


@pytest.fixture
def runs(tmp_path):
    def ingest(before, after):
        for run, ranks in (("a", before), ("b", after)):
            for rank, entries in enumerate(ranks):
                write_trace(tmp_path / run / f"rank{rank}.json", entries, rank=rank)
        return tracewh.ingest([tmp_path / "a", tmp_path / "b"], tmp_path / "warehouse", jobs=1)

    return ingest


def named(wh, by="name"):
    return {row["name"]: row for row in wh.diff("a", "b", by).to_pylist()}


def test_the_slowed_gemm_leads_and_fails_the_gate(example):
    names = ("balanced", "slow_kernel_skewed")
    wh = example(*names)
    first, *others = [row for row in wh.diff(*names).to_pylist() if row["significant"]]
    assert "gemm" in first["name"]
    assert first["worst_delta_ns"] == pytest.approx(4 * first["delta_ns"], rel=0.05)
    assert [row["is_wait"] for row in others] == [True, True, False]
    assert others[-1]["kind"] == "step"
    result = cli("diff", *names, "--fail-over", "5", "-f", "markdown", "-w", wh.path)
    assert result.returncode == 1
    assert result.stdout.startswith("**Step time: 23.8 ms")
    assert cli("diff", *names, "--fail-over", "10", "-w", wh.path).returncode == 0


def test_skewed_clocks_change_nothing(shared, tmp_path):
    names = ("balanced", "balanced_skewed")
    wh = tracewh.ingest([shared / "cases/ranks" / name for name in names], tmp_path)
    assert set(wh.diff(*names)["significant"].to_pylist()) == {False}


def test_noise_over_many_names_and_ranks_in_lockstep_is_not_significant(runs):
    rng = random.Random(1)

    def noisy():
        steps = [{f"op{i}": round(rng.gauss(1000, 200)) for i in range(300)} for _ in range(8)]
        return [trace(steps, 320_000) for _ in range(4)]

    rows = named(runs(noisy(), noisy())).values()
    assert sum(abs(row["delta_ns"]) > 100_000 for row in rows) > 50
    assert not any(row["significant"] for row in rows)


def test_one_rank_of_many_shows_though_the_mean_is_under_the_floor(runs):
    def ranks(slow):
        return [trace([{"mm": 1000 + n + slow * (r == 5)} for n in range(6)]) for r in range(8)]

    mm = named(runs(ranks(0), ranks(80)))["mm"]
    assert (mm["significant"], mm["delta_ns"]) == (True, 10_000)
    assert (mm["worst_rank"], mm["worst_delta_ns"]) == (5, 80_000)


def test_added_removed_rare_and_tiny_names(runs):
    before = [{"old": 500, "tiny": 1000}] * 4 + [{}]
    after = [{"new": 300, "tiny": 1010}] * 3 + [{"new": 700, "tiny": 1010, "rare": 4000}]
    before = [ops | {f"pad{i}": 1 for i in range(10)} if ops else ops for ops in before]
    rows = named(runs([trace(before)], [trace(after)]))
    found = {n: (r["change"], r["delta_ns"], r["significant"]) for n, r in rows.items()}
    assert found["old"] == ("removed", -500_000, True)
    assert found["new"] == ("added", 400_000, True)
    assert found["rare"] == ("added", 1_000_000, False)
    assert found["tiny"] == ("changed", 10_000, False)


def test_a_device_behind_the_host_fails_the_gate_with_too_few_steps(runs, tmp_path):
    def ahead(dur):
        for n in (1, 2):
            yield from (step(n, 100 * n, 100), call(100 * n + 1, 5, n + 1))
            yield kernel("gemm", 10 + dur * n, dur, n + 1)

    rows = named(runs([ahead(1000)], [ahead(1500)]))
    assert {row["significant"] for row in rows.values()} == {None}
    assert rows["step time"]["delta_ns"] == 500_000
    result = cli("diff", "a", "b", "--fail-over", "5", cwd=tmp_path)
    assert result.returncode == 1
    assert "too few steps" in result.stdout


def test_by_module_and_shape(runs):
    def model(dur):
        for n in (1, 2, 3):
            ts = 1000 * n
            yield from (step(n, ts, 1000), frame("nn.Module: Linear_0", ts + 1, 50))
            yield op("aten::mm", ts + 2, 40, **{"Input Dims": [[2, 3]]})
            yield from (call(ts + 3, 5, n + 1), kernel("gemm", ts + 10, dur, n + 1))

    wh = runs([model(100)], [model(300)])
    for by, name in (("module", "Linear_0"), ("shape", "aten::mm [[2,3]]")):
        first = wh.diff("a", "b", by).to_pylist()[0]
        assert (first["name"], first["side"], first["delta_ns"]) == (name, "device", 200_000)


def test_no_steps_gives_totals_but_no_gate(runs, tmp_path):
    wh = runs([[op("mm", 1, 100)]], [[op("mm", 1, 300)]])
    [row] = named(wh).values()
    assert (row["delta_ns"], row["significant"]) == (200_000, None)
    assert "no steps" in error(cli("diff", "a", "b", "--fail-over", "5", cwd=tmp_path))
    for by, advice in (("shape", "record_shapes"), ("module", "with_stack"), ("x", "by name")):
        with pytest.raises(TracewhError, match=advice):
            wh.diff("a", "b", by)
