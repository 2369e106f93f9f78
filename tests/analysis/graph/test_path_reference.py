"""The path on real traces, and what-ifs against answers derived by hand."""

import json
import re

import pytest

import tracewh
from tests.critical_paths import WHAT_IF, assert_tiles, time_in
from tests.folders import SHARED
from tests.traces import rows

pytestmark = pytest.mark.slow

ANSWERS = json.loads((WHAT_IF / "expected.json").read_text())
TRACES = SHARED / "traces"
SOURCES = [*TRACES.glob("public/*/*.json.gz"), *TRACES.glob("recorded/*/*.json.gz")]
SOURCES += TRACES.glob("public/*/*.pb*")
FOLDERS = sorted({str(file.parent.relative_to(TRACES)) for file in SOURCES})
FWD = "[param|pytorch.model.alex_net|0|0|0|measure|forward]"
STEP = "ProfilerStep"
CPU, COMMUNICATION = ["cpu_bound"], ["gpu_communication_bound"]
GPU = ["gpu_compute_bound", *COMMUNICATION]
DEVICE_WORK = (
    "SELECT ts_ns, ts_ns + dur_ns FROM _device_events WHERE run = ? AND rank = ? ORDER BY ALL"
)
COLD = ["a100_alexnet", "a100_cupti", "a100_simple_add", "kineto_2020", "legacy_autograd"]
COLD += ["mi300_vllm_graph_capture"]
DAMAGE = {run: {"warm_up"} for run in COLD} | {"mi300_vllm_graph": {"earlier_work"}}


@pytest.mark.parametrize("case", ANSWERS)
def test_answers_derived_by_hand(tmp_path, case):
    expected = ANSWERS[case]

    path = tracewh.ingest(WHAT_IF / case, tmp_path).critical_path(annotation=expected["annotation"])

    names = set(path.segments()["name"].to_pylist())
    assert path.window_ns == expected["window_ns"]
    assert names >= set(expected["on_path"])
    assert not names & set(expected["off_path"])
    assert expected["what_if"]
    for question in expected["what_if"]:
        replayed = path.what_if(scale=question["scale"])
        assert abs(replayed.window_ns - question["window_ns"]) <= question["tolerance_ns"]
        assert_tiles(replayed)


@pytest.mark.parametrize(
    ("trace", "annotation", "instance", "window_ns", "classes", "low", "high"),
    [
        ("a100_alexnet", FWD, 1, 36_356_000, GPU, 3_712_000, 3_712_000),
        ("a100_simple_add", FWD, 1, 243_351_000, CPU, 0.995, 1.0),
        ("a100_event_sync", STEP, 0, 3_154_000, GPU, 36_000, 38_000),
        ("mi300_vllm_graph", None, None, 19_114_059, GPU, 0.99, 1.0),
        ("b300_sglang_graph", None, None, 7_117_281, GPU, 3_400_000, 4_134_026),
        ("h100_qwen", STEP, 0, 49_378_903, GPU, 0.8, 1.0),
        ("mi300_qwen", STEP, 0, 46_892_225, GPU, 0.8, 1.0),
        ("h100_bert", STEP, 0, 4_426_114, CPU, 0.95, 1.0),
        ("mi300_resnet_checkpoint", None, None, 86_604_950, COMMUNICATION, 0.7, 1.0),
        ("mi300_resnet_checkpoint", STEP, 1, 51_225_503, COMMUNICATION, 0.7, 1.0),
        ("v100_epoch_ns", None, None, 483_526_707, GPU, 0.9, 1.0),
        ("v100_epoch_ns", STEP, 1, 161_734_442, GPU, 0.9, 1.0),
        ("v100_2021", None, None, 1_065_658_000, CPU, 0.85, 1.0),
        ("v100_2021", STEP, 1, 186_955_000, CPU, 0.55, 0.7),
        ("cpu_only", STEP, 0, 210_109_162, COMMUNICATION, 0.7, 1.0),
        ("v100_dlrm_8_ranks", STEP, 0, 14_455_000, COMMUNICATION, 0.15, 1.0),
    ],
)
def test_real_windows(reference, trace, annotation, instance, window_ns, classes, low, high):
    """A bound is a share of the window if it is a float, and else nanoseconds."""
    rank = 0 if "ranks" in trace else None

    path = reference(f"traces/public/{trace}").critical_path(None, rank, annotation, instance)

    assert path.window_ns == window_ns
    assert low <= time_in(path, classes) / (window_ns if isinstance(low, float) else 1) <= high


def test_a_full_queue_holds_the_host_back(reference):
    db = reference("traces/public/v100_epoch_ns")
    names = [name for (name,) in rows(db, "SELECT DISTINCT name FROM gpu_events")]

    halved = db.critical_path().what_if({f"^(?:{'|'.join(map(re.escape, names))})$": 0.5})

    assert halved.window_ns == pytest.approx(247.4e6, rel=0.005)


@pytest.mark.parametrize("folder", [f for f in FOLDERS if "not_a_trace" not in f] or ["absent"])
def test_real_steps_are_explained_and_only_damage_is_flagged(reference, folder):
    db = reference(f"traces/{folder}")

    # With no device there is nothing to check a path against, so one rank and step will do.
    ranks = rows(db, "SELECT run, rank FROM ranks ORDER BY ALL")
    has_device = bool(rows(db, "FROM _device_events LIMIT 1"))

    flagged = {row["problem"] for row in db.view("trace_health").to_pylist() if row["dur_ns"]}
    assert flagged == DAMAGE.get(folder.partition("/")[2], set())
    for run, rank in ends(ranks, 1) if has_device else ranks[:1]:
        whole = db.critical_path(run, rank)
        assert whole.window_ns > 0
        assert_tiles(whole)
        assert whole.what_if({"": 1}).segments() == whole.segments()
        work = rows(db, DEVICE_WORK, [run, rank])
        steps = db.view("_step_periods", run, rank).sort_by("step")
        periods = list(zip(steps["step"].to_pylist(), steps["period_ns"].to_pylist(), strict=True))
        # The first and last steps are the ones that differ.
        for number, period_ns in ends(periods, 2) if has_device else periods[:1]:
            path = db.critical_path(run, rank, step=number)
            busy = busy_ns(work, path.start_ns, path.start_ns + period_ns) / period_ns
            assert path.window_ns == period_ns
            assert_tiles(path)
            assert path.doubt is None
            assert busy < 0.9 or time_in(path, CPU) < 0.5 * period_ns
            assert busy > 0.1 or time_in(path, GPU[:1]) < 0.5 * period_ns


def ends(items, count):
    return items[:count] + items[count:][-count:]


def busy_ns(work, reach, until):
    total = 0
    for start, end in work:
        total += max(min(end, until) - max(start, reach), 0)
        reach = max(reach, min(end, until))
    return total
