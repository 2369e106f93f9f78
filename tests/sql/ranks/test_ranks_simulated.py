"""The verdicts, clocks and predictions on synthetic runs whose answers are known."""

import random
import re
from dataclasses import replace

import pytest

import tracewh
from benchmarks import simulate
from benchmarks.simulate import BACKWARD_GEMM, GELU, GEMM, LOADER, Fault, Job, SlowLink
from tests.cli_support import cli, output

pytestmark = pytest.mark.slow


def skews(ranks, seed, most_ns=20_000_000):
    draw = random.Random(seed)
    return {rank: draw.randint(-most_ns, most_ns) for rank in range(ranks)}


BARE = {"has_seq": False, "has_groups": False}
JOBS = {
    "pair": Job(2, faults=[Fault(0, GEMM, 1.5)], has_seq=False),
    "six_loader": Job(6, 2, faults=[Fault(4, LOADER, 8)], skews_ns=skews(6, 1)),
    "eight_late_trace": Job(8, 4, faults=[Fault(6, GELU, 4)], has_seq=False, missed_steps={1: 2}),
    "sixteen": Job(16, 4, faults=[Fault(9, BACKWARD_GEMM, 1.4)], skews_ns=skews(16, 2)),
    "tensor_only": Job(4, 4, faults=[Fault(2, GEMM, 1.3)]),
    "bare": Job(3, faults=[Fault(1, LOADER, 6)], skews_ns=skews(3, 3), **BARE),
    "bare_groups": Job(4, 2, faults=[Fault(3, GEMM, 2)], skews_ns=skews(4, 4), **BARE),
    "sampled": Job(16, faults=[Fault(5, GEMM, 2)], kept=[0, 5, 11], has_seq=False),
    "noisy": Job(6, steps=12, noise=0.05, faults=[Fault(3, GEMM, 2)]),
    "two_late": Job(8, 2, faults=[Fault(1, GEMM, 2), Fault(6, LOADER, 7)]),
    "healthy": Job(4, 2, skews_ns=skews(4, 5), has_seq=False),
    "healthy_noisy": Job(8, 2, noise=0.15),
    "slow_data_link": Job(8, 2, faults=[SlowLink(3)], skews_ns=skews(8, 6)),
    "slow_tensor_link": Job(8, 2, faults=[SlowLink(4, "tensor_parallel", 3)]),
    "unmarked": Job(4, faults=[Fault(2, GEMM, 2)], has_step_marks=False, missed_steps={3: 1}),
    "unmarked_bare": Job(
        4, noise=0.02, has_step_marks=False, missed_steps={1: 1}, skews_ns=skews(4, 7), **BARE
    ),
}
SHIFTED = ["pair", "six_loader", "bare_groups", "unmarked_bare"]


def late(job):
    return {fault.rank: fault for fault in job.faults if isinstance(fault, Fault)}


def shifted(name):
    """The job with other clocks: microseconds to minutes apart."""
    most_ns = 10 ** random.Random(name).randint(5, 11)
    return replace(JOBS[name], skews_ns=skews(JOBS[name].ranks, name, most_ns))


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    jobs = JOBS | {f"{name}_shifted": shifted(name) for name in SHIFTED}
    traces = [simulate.write(job, folder / name) for name, job in jobs.items()]
    return tracewh.ingest(traces, folder / "warehouse")


@pytest.fixture(scope="module")
def rows(wh):
    """A view's rows for a run. One query answers for all runs, which is much the quickest."""
    tables = {}

    def of(view, run):
        if view not in tables:
            tables[view] = wh.sql(f"FROM {view} ORDER BY ALL").to_pylist()
        return [{**row, "run": None} for row in tables[view] if row["run"] == run]

    return of


@pytest.mark.parametrize("name", JOBS)
def test_the_late_ranks_and_their_causes_are_named_and_nobody_else(rows, name):
    job = JOBS[name]
    verdicts = rows("stragglers", name)
    blamed = [row for row in verdicts if row["verdict"] in ("straggler", "suspect")]

    assert [row["rank"] for row in verdicts] == list(job.kept or range(job.ranks))
    assert {row["rank"]: row["cause"] for row in blamed} == {
        rank: fault.name for rank, fault in late(job).items()
    }
    assert all(row["is_straggler"] for row in blamed)


@pytest.mark.parametrize("name", JOBS)
def test_clock_offsets_are_within_five_microseconds(rows, name):
    job = JOBS[name]
    offsets = {row["rank"]: row["offset_ns"] for row in rows("clock_offsets", name)}

    assert offsets == {
        rank: pytest.approx(job.skews_ns.get(rank, 0) - job.skews_ns.get(0, 0), abs=5_000)
        for rank in job.kept or range(job.ranks)
    }


@pytest.mark.parametrize("name", JOBS)
def test_only_the_members_of_a_slow_group_have_a_slow_link(rows, name):
    members = {"slow_data_link": {1, 3, 5, 7}, "slow_tensor_link": {4, 5}}.get(name, set())
    verdicts = rows("stragglers", name)

    assert verdicts
    assert {row["rank"] for row in rows("slow_links", name)} == members
    assert {row["rank"] for row in verdicts if row["verdict"] == "slow_link"} == members


@pytest.mark.parametrize("name", SHIFTED)
def test_shifting_clocks_changes_no_verdict_and_no_wait(rows, name):
    def waits(run):
        return {(row["rank"], row["event_id"]): row["wait_ns"] for row in rows("collectives", run)}

    assert any(waits(name).values())
    assert waits(f"{name}_shifted") == waits(name)
    assert rows("stragglers", f"{name}_shifted") == rows("stragglers", name) != []


@pytest.mark.parametrize(
    "name", ["pair", "six_loader", "eight_late_trace", "sixteen", "bare_groups", "sampled"]
)
def test_the_step_without_the_cause_is_predicted_within_three_percent(wh, name):
    job = JOBS[name]
    [fault] = job.faults
    path = wh.critical_path(name, rank="all", annotation="ProfilerStep", instance=2)

    mended = path.what_if({re.escape(fault.name): 1 / fault.factor}, ranks=[fault.rank])

    assert path.window_ns == pytest.approx(simulate.step_ns(job), rel=0.03)
    assert mended.window_ns == pytest.approx(simulate.step_ns_without_faults(job), rel=0.03)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        (
            "six_loader",
            r"1\. Fix data_loading \(most on rank 4\).*DataLoader.*held up: rank 5\. .*clock",
        ),
        ("healthy", "No straggler: over 6 steps"),
        ("slow_tensor_link", r"Slow link: all_reduce .* ranks 4, 5\."),
    ],
)
def test_analyze_gives_the_verdict(wh, tmp_path, name, verdict):
    lines = output("analyze", "--run", name, "-w", wh.path, cwd=tmp_path).splitlines()

    assert re.search(verdict, " ".join(" ".join(lines).split()))
    assert len(lines) <= 40


def test_only_rank_limits_a_what_if(wh, tmp_path):
    words = ["critical-path", "-w", wh.path, "--run", "pair", "--rank", "all", "--only-rank", "0"]

    text = output(
        *words, "--annotation", "ProfilerStep", "--scale", "x128_ldg8.*tn=2", cwd=tmp_path
    )
    other = output(
        *words[:-1],
        "1",
        "--annotation",
        "ProfilerStep",
        "--scale",
        "x128_ldg8.*tn=1.2",
        cwd=tmp_path,
    )

    assert "longer" in text
    assert "no change" in other
    assert cli(*words, cwd=tmp_path).returncode == 2
