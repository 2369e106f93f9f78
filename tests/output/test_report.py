"""The HTML report's figures."""

import random

import pytest
from click.testing import CliRunner

from tests.jobs import collective
from tests.jobs import run as launch
from tests.output.reports import block, figures, spans_of
from tests.traces import LOADER, annotation, call, kernel, op, rows, step, value
from tracewh.analysis.diagnosis import ranks
from tracewh.cli.report import report
from tracewh.errors import TracewhError
from tracewh.output.report import scenes, spans

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def compared(example, tmp_path_factory):
    wh = example("balanced", "slow_kernel_skewed")
    file = tmp_path_factory.mktemp("report") / "report.html"
    words = ["balanced", "slow_kernel_skewed", "-o", str(file), "-w", str(wh.path)]
    assert CliRunner().invoke(report, words, catch_exceptions=False).exit_code == 0
    return wh, figures(file)


@pytest.fixture
def reported(tmp_path):
    def write(wh, **options):
        wh.report(tmp_path / "r.html", **options)
        return figures(tmp_path / "r.html")

    return write


def scenes_of(sections):
    return block(sections["timeline"], "timeline")["scenes"]


def cited(wh, section, word):
    [sql] = (each for each in section["sql"] if word in each)
    return wh.sql(sql).to_pylist()


def test_it_leads_with_the_diagnosis_and_details_the_straggler(compared):
    wh, sections = compared
    assert list(sections)[:4] == ["findings", "health", "diff", "timeline"]
    slow = value(
        wh, "SELECT rank FROM stragglers WHERE run = 'slow_kernel_skewed' AND is_straggler"
    )
    assert sections["kernels"]["scope"] == f"rank {slow}"
    assert block(sections["timeline"], "timeline")["rank"] == slow
    found = wh.analyze("slow_kernel_skewed").to_dict()
    stages = block(sections["findings"], "overview")["plan"]["stages"]
    assert [ns for _, ns in stages] == [found["step_ns"], *(s["step_ns"] for s in found["plan"])]
    heat = block(sections["waits"], "heat")
    totals = [sum(filter(None, row)) for row in heat["waits"]]
    assert heat["ranks"][totals.index(min(totals))] == slow
    waited = "SELECT sum(wait_ns) FROM collectives WHERE run = 'slow_kernel_skewed'"
    assert sum(totals) == value(wh, waited)


def test_the_changes_sum_to_that_of_the_step(compared):
    wh, sections = compared
    [whole] = (
        r for r in wh.diff("balanced", "slow_kernel_skewed").to_pylist() if r["kind"] == "step"
    )
    parts = block(sections["diff"], "changes")["rows"]
    assert sum(ns for _, ns in parts) == pytest.approx(whole["delta_ns"], abs=2)


def test_the_sql_under_each_table_gives_its_rows(reference, reported):
    wh = reference("traces/public/mi300_resnet_checkpoint")
    sections = reported(wh)
    for key in ("steps", "kernels", "ops", "roofline"):
        table, given = block(sections[key], "table"), wh.sql(sections[key]["sql"][0]).to_pylist()
        assert len(given) == table["total"] > 0
        for shown, row in zip(table["rows"][:20], given, strict=False):
            numbers = [(a, row[name]) for a, (name, _) in zip(shown, table["columns"], strict=True)]
            assert all(a == pytest.approx(b) for a, b in numbers if not isinstance(a, str))
    chart = block(sections["steps"], "stack")
    assert round(chart["series"][0][1][chart["keys"].index(15)] / 1e6) == 19


def test_the_sql_under_the_make_up_and_the_timeline_gives_their_figures(compared):
    wh, sections = compared
    assert all(wh.sql(sql) is not None for each in sections.values() for sql in each["sql"])
    [make_up] = block(sections["findings"], "overview")["make_ups"]
    categories = cited(wh, sections["findings"], "gpu_events")
    assert dict(make_up["groups"][0][1]) == {row["category"]: row["total_ns"] for row in categories}
    [scene] = scenes_of(sections)
    [period] = cited(wh, sections["timeline"], "period_ns")
    assert f"{period['period_ns'] / 1e6:.3g} ms" in scene["title"]
    keys = ("rank", "event_id", "ts_ns", "dur_ns")
    given = {tuple(map(row.get, keys)) for row in cited(wh, sections["timeline"], "clocks")}
    assert {tuple(map(row.get, keys)) for row in spans_of(scene) if row["side"]} == given


def test_the_ranks_are_aligned_and_the_path_tiles_the_window(compared):
    [scene] = scenes_of(compared[1])
    drawn = spans_of(scene)
    assert sum(row["dur_ns"] for row in drawn if row["side"] == 0) == scene["window_ns"]
    last = {row["rank"]: row for row in drawn if row["wait_ns"] is not None}
    ends = [row["ts_ns"] + row["dur_ns"] for row in last.values()]
    assert len(ends) == 4 and max(ends) - min(ends) < 50_000
    [late] = {row["last_rank"] for row in last.values()}
    assert last[late]["wait_ns"] == 0 < min(r["wait_ns"] for k, r in last.items() if k != late)


def test_the_stragglers_evidence_is_its_slow_kernel(compared):
    wh, sections = compared
    [scene] = scenes_of(sections)
    slow = "SELECT rank, cause FROM stragglers WHERE run = 'slow_kernel_skewed' AND is_straggler"
    lit = {(row["rank"], row["name"]) for row in spans_of(scene) if row["lit"] and row["side"]}
    assert (list(lit), scene["evidence"][0]["late_ranks"]) == (rows(wh, slow), [])


def test_what_began_before_the_window_gets_no_reason(example, reported):
    early = [
        row
        for row in spans_of(scenes_of(reported(example("ddp_straggler")))[0])
        if row["ts_ns"] < 0
    ]

    assert {row["edge"] for row in early} == {None}


def test_a_kernel_has_its_launch_op_and_reason(warehouse, reported):
    dims = {"Input Dims": [[4, 8]]}
    entries = [step(1, 1, 200), op("aten::mm", 10, 20, **dims), call(12, 3, 1), call(20, 3, 2)]
    [scene] = scenes_of(
        reported(warehouse([*entries, kernel("a", 20, 30, 1), kernel("b", 51, 9, 2)]))
    )

    a, b = (row for row in spans_of(scene) if row["side"] == 2)
    assert (a["op"], a["input_dims"], a["launch"]) == ("aten::mm", "[[4,8]]", "cudaLaunchKernel")
    assert (a["edge"], a["delay_ns"], a["since_launch_ns"]) == ("launch", 5_000, 8_000)
    assert (b["edge"], b["after"], b["delay_ns"]) == ("stream", "a", 1_000)


def test_a_fault_of_some_steps_is_shown_in_one_of_them(warehouse, reported):
    entries, at = [], 1
    for number in range(9):
        wait = 30_000 + number if number % 4 == 1 else 10
        entries += [step(number, at, wait + 10_010), annotation(LOADER, at + 1, wait)]
        entries.append(op("aten::mm", at + wait + 5, 10_000))
        at += wait + 10_010

    typical, worst = scenes_of(reported(warehouse(entries)))

    [evidence] = worst["evidence"]
    assert (typical["evidence"], evidence["finding"]) == ([], "data_loading")
    assert worst["title"].startswith("Step 5 ")
    assert [end - start for _, start, end in evidence["stretches"]] == [30_005_000]


def test_a_server_has_a_make_up_and_a_timeline_for_each_batch_type(example, reported):
    sections = reported(example("serving"))

    batches = [each["batch"] for each in block(sections["findings"], "overview")["make_ups"]]
    assert {"Prefill", "Decode"} <= {text.partition(":")[0] for text in batches}
    assert len(scenes_of(sections)) == len(batches)


def test_of_many_ranks_it_shows_some_and_the_one_asked_for(warehouse, reported, monkeypatch):
    monkeypatch.setattr(ranks, "MAX_RANKS", 2)
    wh = warehouse(*([step(1, 1, 900), *collective("allreduce", 10, 20, 100)] for _ in range(5)))

    sections = reported(wh, rank=4)

    [scene] = scenes_of(sections)
    assert {lane["rank"] for lane in scene["lanes"] if lane["side"]} == {0, 4}
    assert (sections["kernels"]["scope"], "3 ranks" in scene["left_out"]) == ("rank 4", True)
    assert scene["command"].startswith("tracewh export --run job --rank 0 --rank 4 --step 1")
    assert block(sections["ranks"], "stack")["keys"] == [0, 1, 2, 3, 4]
    with pytest.raises(TracewhError, match="There is no rank 9"):
        reported(wh, rank=9)


def test_a_crowded_step_is_merged_and_stays_small(warehouse, reported, tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "MAX_SPANS", 100)
    entries, chance = [step(1, 1, 40_000)], random.Random(0)
    for at in range(1, 3_001):
        name = chance.randbytes(500).hex()
        entries += [op(name, 4 * at, 3), call(4 * at, 1, at + 1)]
        entries.append(kernel(name[::-1], 4 * at + 2, 2, at + 1))

    [scene] = scenes_of(reported(warehouse(entries)))

    assert (tmp_path / "r.html").stat().st_size < 5e6
    on_gpu = [row["events"] for row in spans_of(scene) if row["class"] == "compute"]
    assert len(on_gpu) < sum(on_gpu) == 3_000


def bursts(*starts_us):
    """Each is 20 ops in no order, one every 100 us, which launch a kernel of 20 us each."""
    times = [start + 100 * n for start in starts_us for n in range(20)]
    ops = [launch("gemm", at, at + 6, 20, by=f"op{n * n % 97}") for n, at in enumerate(times)]
    return [entry for entries in ops for entry in entries]


def test_a_paths_gaps_do_not_crowd_out_the_events(warehouse, reported, monkeypatch):
    monkeypatch.setattr(spans, "MAX_SPANS", 40)

    [scene] = scenes_of(reported(warehouse(bursts(100, 2100))))

    assert sum(row["class"] == "compute" and row["events"] == 1 for row in spans_of(scene)) >= 20


@pytest.mark.parametrize("second_us", [2100, 90_000], ids=["even", "empty in the middle"])
def test_of_a_trace_too_long_to_replay_it_gives_the_costs_and_the_middle_events(
    warehouse, reported, monkeypatch, second_us
):
    monkeypatch.setattr(ranks, "MAX_EVENTS", 100)
    monkeypatch.setattr(scenes, "STRETCH_EVENTS", 30)
    wh = warehouse(bursts(100, second_us))
    assert rows(wh, "FROM steps") == []

    sections = reported(wh)

    [scene], [first, *_] = scenes_of(sections), block(sections["findings"], "findings")["findings"]
    idle_ns = 1000 * (second_us + 1800 - 39 * 20)
    assert (first["finding"], first["cost_ns"], first["gain_ns"]) == ("host_bound", idle_ns, None)
    assert sum(row["class"] == "compute" for row in spans_of(scene)) == 10
    assert (scene["title"], scene["evidence"]) == ("The middle of the trace", [])
    assert "from its middle" in scene["left_out"] and "too long" in scene["warnings"][0]


def test_a_bad_file_is_refused(compared, tmp_path):
    for file in (tmp_path, tmp_path / "absent" / "r.html"):
        with pytest.raises(TracewhError, match="Cannot write"):
            compared[0].report(file, run="balanced")
    assert not list(tmp_path.iterdir())
