"""The scores of the benchmark `diagnosis`, on diagnoses that are written here."""

import json

import pytest

from benchmarks.proof import rows, simulated, trial
from benchmarks.proof.real.periods import periods_ns
from benchmarks.proof.scoring import FalseName, Score
from benchmarks.proof.trial import WARM_UP, WITH, WITHOUT, Trial

MS = 1_000_000


def said(*fixes, step_ms=100, health=()):
    return {
        "step_ns": step_ms * MS,
        "fixes": [{"finding": name, "rank": rank, "gain_ns": ms * MS} for name, rank, ms in fixes],
        "health": [{"problem": problem} for problem in health],
    }


def score(cause, before, after=None, rank=None, seed=0):
    """Of a job whose step falls from 100 ms to 80."""
    truth = Trial(f"{cause}_job", seed, cause, rank, 100 * MS, 80 * MS)
    return Score(truth, {WITH: before, WITHOUT: after or said()})


@pytest.mark.parametrize(
    ("fixes", "is_found", "error"),
    [
        ([("straggler", 1, 23)], True, 0.03),
        ([("host_bound", 0, 30), ("straggler", 1, 18)], False, 0.02),
        ([("straggler", 0, 20)], False, 0.2),
        ([], False, 0.2),
    ],
)
def test_a_hit_is_the_first_fix_on_the_right_rank(fixes, is_found, error):
    result = score("straggler", said(*fixes), rank=1)

    assert (result.is_found, result.error) == (is_found, pytest.approx(error))


def test_a_warm_up_is_found_in_health_and_judged_by_the_step():
    seen = score(WARM_UP, said(step_ms=84, health=[WARM_UP]))

    assert (seen.is_found, seen.error) == (True, pytest.approx(0.05))
    assert not any(seen.false_names())
    assert not score(WARM_UP, said()).is_found
    assert not score(WARM_UP, said(("host_bound", 0, 9), health=[WARM_UP])).is_found


def test_a_name_is_false_in_any_run_that_lacks_its_cause():
    before = said(("recompute", 0, 20), ("host_sync", 0, 5), ("host_sync", 1, 2))
    after = said(("recompute", 0, 8), health=[WARM_UP, "no_gpu"])

    assert list(score("recompute", before, after).false_names()) == [
        FalseName(WITH, "host_sync", 0.05),
        FalseName(WITHOUT, "recompute", 0.1),
        FalseName(WITHOUT, WARM_UP, None),
    ]


def test_the_table_counts_hits_false_names_and_errors():
    healthy = Trial("healthy", 0, None, None, 80 * MS, 80 * MS)
    scores = [
        score("recompute", said(("recompute", 0, 21))),
        score("recompute", said(("recompute", 0, 27)), seed=1),
        score("recompute", said(), seed=2),
        Score(healthy, {WITHOUT: said(("recompute", 0, 4), ("host_bound", 0, 2))}),
    ]

    assert [(row.measured, row.met) for row in rows.summary("Real", scores)] == [
        ("first in 2 of 3; named in 1 of 4 without it; gain 21.0 ms; error 7.0%", None),
        ("no fix in 0 of 1", None),
        ("2 of 3 runs (67%)", False),
        ("1 of 7 runs: host_bound, recompute", False),
        ("7.0% of the step", False),
    ]
    assert [row.measured for row in rows.misses("Real", scores)] == [
        "gain 27.0 ms; error 7.0%",
        "not named",
        "names recompute (5.0%), host_bound (2.5%)",
    ]
    assert [row.met for row in rows.summary("Real", scores[:1])] == [None, True, True, True]


def test_a_simulated_truth_is_what_its_traces_show(tmp_path):
    truth = simulated.write("layout_conversion", 0, tmp_path)

    assert trial.load(tmp_path) == truth
    for side, step_ns in ((WITH, truth.before_ns), (WITHOUT, truth.after_ns)):
        trace = tmp_path / side / "rank-0.json"
        assert json.loads(trace.read_text())["synthetic"]
        assert periods_ns(trace) == pytest.approx([step_ns] * 6, rel=0.03)
