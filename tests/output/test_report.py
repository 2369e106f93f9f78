"""The HTML report: its figures as packed, and the page in headless Chromium."""

import base64
import gzip
import json
import random
import re
import shutil

import pytest
from click.testing import CliRunner

import tracewh
from tests.folders import ROOT
from tests.traces import call, kernel, op, step
from tracewh.cli.report import report
from tracewh.errors import TracewhError
from tracewh.output.report import timeline

pytestmark = pytest.mark.slow

MARKUP = '<a href="#x">link</a><b>bold</b></script>&amp;'


def figures(file):
    packed = re.search(r'<script id="figures"[^>]*>([^<]*)', file.read_text("utf-8"))[1]
    content = json.loads(gzip.decompress(base64.b64decode(packed)))
    return {section["key"]: section for section in content["sections"]}


def block(section, kind):
    return next(each for each in section["blocks"] if each["block"] == kind)


@pytest.fixture(scope="module")
def compared(example, tmp_path_factory):
    wh = example("balanced", "slow_kernel_skewed")
    file = tmp_path_factory.mktemp("report") / "report.html"
    words = ["balanced", "slow_kernel_skewed", "-o", str(file), "-w", str(wh.path)]
    result = CliRunner().invoke(report, words, catch_exceptions=False)
    assert result.exit_code == 0
    return wh, file


@pytest.fixture(scope="module")
def browser(needs):
    needs("playwright", program="chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a report, and afterwards checks that it neither complained nor asked for anything."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def show(file):
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    page.close()
    assert [fault for fault in faults if not str(fault).startswith("data:")] == []


def test_leads_with_findings_and_details_the_straggler(compared):
    wh, file = compared
    sections = figures(file)
    assert list(sections)[:3] == ["findings", "health", "diff"]
    [slow] = wh.sql("FROM stragglers WHERE run = 'slow_kernel_skewed' AND is_straggler")["rank"]
    assert sections["kernels"]["scope"] == f"rank {slow}"
    heat = block(sections["waits"], "heat")
    totals = [sum(filter(None, row)) for row in heat["waits"]]
    assert heat["ranks"][totals.index(min(totals))] == slow.as_py()
    waited = wh.sql("SELECT sum(wait_ns) FROM collectives WHERE run = 'slow_kernel_skewed'")
    assert sum(totals) == waited[0][0].as_py()


def test_the_sql_on_the_page_runs_as_it_stands(compared):
    wh, file = compared
    sections = figures(file)
    for key in ("steps", "timeline", "kernels", "ops", "flame", "waits"):
        assert wh.sql(sections[key]["sql"].split(";")[0]).num_rows
    names = wh.sql(sections["kernels"]["sql"])["name"].to_pylist()
    assert [row[0] for row in block(sections["kernels"], "table")["rows"]] == names != []


def test_the_path_tiles_the_timeline(compared):
    spans = block(figures(compared[1])["timeline"], "timeline")
    on_path = [ns for lane, ns in zip(spans["lane"], spans["dur_ns"], strict=True) if lane == 0]
    assert sum(on_path) == spans["window_ns"]
    assert 0 == min(spans["ts_ns"]) < max(spans["ts_ns"]) < spans["window_ns"]


def test_charts_draw_and_zoom_and_tables_sort_and_filter(compared, visit):
    page = visit(compared[1])
    for marks in ("#diff .point", "#steps .point", "#flame .slice", "#waits .hm image"):
        assert page.locator(marks).count()
    chart, bars = page.locator("#timeline .chart"), page.locator("#timeline .point")
    whole = bars.count()
    chart.evaluate("c => Plotly.relayout(c, {'xaxis.range[0]': 0, 'xaxis.range[1]': 0.5})")
    assert 0 < bars.count() < whole
    page.locator("#timeline [data-title='Reset axes']").click()
    assert bars.count() == whole

    calls = [row[2] for row in block(figures(compared[1])["ops"], "table")["rows"]]
    for expected in (max(calls), min(calls)):
        page.locator("#ops th", has_text="Calls").click()
        assert page.locator("#ops td").nth(2).inner_text() == f"{expected:,}"
    page.fill("#ops input", "profilerstep")
    names = page.locator("#ops td.name").all_inner_texts()
    assert names and all(name.startswith("ProfilerStep") for name in names)


def test_odd_names_stay_text(tmp_path, visit):
    trace = ROOT / "tests/cases/odd_names/trace.json.gz"
    tracewh.ingest(trace, tmp_path / "w").report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.get_by_role("button", name="Show all").last.click()
    names = page.locator("#ops td.name").all_text_contents()
    assert {"<script>alert(1)</script>", 'say "hello"', "'; --"} <= set(names)
    assert page.locator("main script").count() == 0


def test_markup_stays_text_in_charts_and_empty_sections_advise(warehouse, tmp_path, visit):
    warehouse([op(MARKUP, 1_000, 100)]).report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    for key in ("timeline", "flame"):
        assert MARKUP in page.locator(f"#{key} svg text").all_text_contents()
    assert page.locator("svg a").count() == 0
    advice = {"kernels": "CUDA", "modules": "with_stack", "roofline": "record_shapes"}
    advice |= {"memory": "profile_memory", "steps": "--steps", "waits": "every rank"}
    for key, word in advice.items():
        assert word in page.inner_text(f"#{key}")


def test_a_crowded_step_is_merged_and_stays_small(warehouse, tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "MAX_SPANS", 100)
    entries, chance = [step(1, 1, 40_000)], random.Random(0)
    for at in range(1, 3_001):
        name = chance.randbytes(500).hex()
        entries += [op(name, 4 * at, 3), call(4 * at, 1, at + 1)]
        entries.append(kernel(name[::-1], 4 * at + 2, 2, at + 1))
    warehouse(entries).report(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 7e6
    spans = block(figures(tmp_path / "r.html")["timeline"], "timeline")
    on_gpu = [at for at, kind in enumerate(spans["kind"]) if kind == "compute"]
    assert len(on_gpu) < sum(spans["events"][at] for at in on_gpu) == 3_000


def test_a_bad_file_is_refused(compared, tmp_path):
    for file in (tmp_path, tmp_path / "absent" / "r.html"):
        with pytest.raises(TracewhError, match="Cannot write"):
            compared[0].report(file, run="balanced")
    assert not list(tmp_path.iterdir())
