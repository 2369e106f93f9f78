"""Tags, `run_summary` and `trend`."""

import random

import pytest

import tracewh
from tests import cli_support
from tests.cli_support import cli, error, output
from tests.traces import BASE_NS, H100, call, in_shell, kernel, op, rows, step, write_trace
from tracewh.analysis.trend.levels import changes
from tracewh.errors import TracewhError

DAY_NS = 86_400 * 10**9


def noisy(seed, runs, rise_at=None):
    chance = random.Random(seed)
    levels = [105 if rise_at is not None and at >= rise_at else 100 for at in range(runs)]
    return [level * chance.gauss(1, 0.01) for level in levels]


@pytest.mark.parametrize("runs", [5, 12, 100])
def test_noise_alone_is_hardly_ever_marked(runs):
    assert sum(bool(changes(noisy(seed, runs))) for seed in range(100)) <= 2


@pytest.mark.parametrize(("runs", "at"), [(20, 10), (100, 60), (100, 96)])
def test_a_lasting_rise_of_five_percent_is_marked_at_its_run(runs, at):
    found = [changes(noisy(seed, runs, at)) for seed in range(100)]

    assert found.count([at]) >= 92
    assert sum(len(each) == 1 and abs(each[0] - at) <= 1 for each in found) >= 97


def night(folder, day, gemm_us):
    entries = []
    for number in range(3):
        at = 1 + number * (gemm_us + 600)
        entries += [step(number, at, gemm_us + 600), op("aten::mm", at + 1, 20)]
        entries += [call(at + 2, 2, 2 * number + 1), call(at + 6, 2, 2 * number + 2)]
        entries.append(kernel("sm90_gemm", at + 10, gemm_us, 2 * number + 1))
        entries.append(kernel("softmax_forward", at + 11 + gemm_us, 500, 2 * number + 2))
    header = {"baseTimeNanoseconds": BASE_NS + day * DAY_NS, "deviceProperties": H100}
    return write_trace(folder / f"night{99 - day}.json", entries, **header)


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    """Twelve runs, whose names sort against their dates. A kernel is slower from the ninth."""
    folder, chance = tmp_path_factory.mktemp("nightly"), random.Random(1)
    for day in range(12):
        trace = night(folder, day, chance.randint(9_950, 10_050) + 1_000 * (day >= 8))
        wh = tracewh.ingest(trace, folder / "w", tags={"branch": "main" if day else "old"})
    return wh


@pytest.mark.slow
def test_the_trend_marks_the_run_and_names_the_kernel(nightly):
    found = nightly.trend().to_pylist()

    assert [row["run"] for row in found] == [f"night{99 - day}" for day in range(12)]
    [changed] = (row for row in found if row["changed"])
    assert (changed["run"], changed["cause"]) == ("night91", "gemm: sm90_gemm")
    assert changed["change_pct"] == pytest.approx(9.4, abs=0.7)
    summary = "SELECT run, step_ns, steps, device FROM run_summary ORDER BY start_ns"
    expected = [(row["run"], row["step_ns"], 3, H100[0]["name"]) for row in found]
    assert rows(nightly, summary) == expected == in_shell(nightly, summary)


@pytest.mark.slow
def test_the_command_keeps_the_newest_in_view_and_goes_by_tags(nightly):
    text = output("trend", "--limit", "3", "-w", nightly.path)

    assert "The newest 3 of 12 runs" in text and "night88" in text and "night92" not in text
    assert "from night91 on (gemm: sm90_gemm)" in text
    assert len(cli_support.rows("trend", "--tag", "branch=main", "-w", nightly.path)) == 11
    assert "branch=main, branch=old" in error(cli("trend", "--tag", "branch=x", "-w", nightly.path))


@pytest.mark.slow
def test_tags_are_set_replaced_removed_and_dropped_with_their_run(tmp_path):
    trace, where = night(tmp_path, 0, 100), ("-w", tmp_path / "w")
    output("ingest", trace, "--tag", "a=1", "--tag", "b=x=y", *where)
    output("tag", "night99", "a=", "c='; --", *where)
    output("ingest", trace, "--tag", "d=again", *where)

    wh, tags = tracewh.open(tmp_path / "w"), "SELECT key, value FROM run_tags ORDER BY key"
    assert rows(wh, tags) == [("b", "x=y"), ("c", "'; --"), ("d", "again")] == in_shell(wh, tags)
    assert "KEY=VALUE" in cli("tag", "night99", "oops", *where).stderr
    with pytest.raises(TracewhError, match="There is no run"):
        wh.tag("night9", {"a": 1})
    wh.drop("night99")
    assert rows(tracewh.ingest(trace, wh.path), tags) == []


def test_damaged_tags_are_found_and_replaced(tmp_path):
    wh = tracewh.ingest(night(tmp_path, 0, 100), tmp_path / "w", tags={"a": 1})
    [file] = (path for path in wh.path.rglob("*.parquet") if "tags" in path.parent.parent.name)
    file.write_bytes(file.read_bytes()[:-9])

    assert wh.verify().num_rows == 1
    with pytest.raises(TracewhError, match="give the run all its tags again"):
        wh.view("run_tags")
    wh.tag("night99", {"b": 2})
    assert (wh.verify().num_rows, rows(wh, "SELECT key, value FROM run_tags")) == (0, [("b", "2")])
