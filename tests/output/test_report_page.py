"""The HTML report in headless Chromium."""

import re

import pytest

import tracewh
from tests.folders import ROOT
from tests.traces import call, frame, kernel, op, step

MARKUP = '<a href="#x">link</a><b>bold</b></script>&amp;`%'
# The colours on the timeline's canvas that have many pixels.
COLOURS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const counts = {};
    for (let at = 0; at < data.length; at += 4) {
        const colour = ((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]).toString(16);
        if (data[at + 3] === 255) counts[colour] = (counts[colour] ?? 0) + 1;
    }
    return counts;
}"""
COMPUTE, COMMUNICATION = "2f6fd0", "cf6a0a"


@pytest.fixture(scope="module")
def skewed(example, tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "report.html"
    example("balanced", "slow_kernel_skewed").report(file, "slow_kernel_skewed", "balanced")
    return file


@pytest.fixture
def visit(browser):
    """Opens a report, and afterwards checks that it neither complained nor asked for anything."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def show(file, section=""):
        page.goto(file.as_uri() + section)
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    page.close()
    assert [fault for fault in faults if not str(fault).startswith("data:")] == []


def in_view(page):
    """Return the timeline's length and start in view, in ms."""
    figures = re.findall(r"([\d.]+)(?: (ms|us))?", page.inner_text("#timeline .range"))
    return [float(number) / (1000 if unit == "us" else 1) for number, unit in figures]


def plotted(page):
    page.locator(".chart").first.scroll_into_view_if_needed()
    page.wait_for_selector("body[data-plotted]")


def test_the_first_screen_has_the_verdict_the_plan_and_the_make_up(skewed, visit):
    page = visit(skewed)
    for part in (".verdict", ".plan", ".make-up", ".finding"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert "after fixing straggler" in page.inner_text(".plan")
    plotted(page)
    for marks in ("#steps .point", "#ranks .point", "#waits .hm image"):
        assert page.locator(marks).count()


def test_a_fix_lights_up_its_evidence(skewed, visit):
    page = visit(skewed)
    canvas = page.locator("#timeline canvas")
    whole = canvas.evaluate(COLOURS)

    page.get_by_role("button", name="Show on the timeline").first.click()

    lit = canvas.evaluate(COLOURS)
    assert 0 < lit[COMPUTE] < whole[COMPUTE] / 2 and lit[COMMUNICATION]
    assert 0 < canvas.bounding_box()["y"] < 400
    assert page.get_by_label("Light up").input_value() == "Straggler"


def test_the_timeline_zooms_and_pans_again_and_again(skewed, visit):
    page = visit(skewed, "#timeline")
    [whole, _], box = in_view(page), page.locator("#timeline canvas").bounding_box()
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    starts = [in_view(page)[1]]
    for _ in range(3):
        page.mouse.move(900, box["y"] + 60)
        page.mouse.down()
        page.mouse.move(500, box["y"] + 60, steps=3)
        page.mouse.up()
        starts.append(in_view(page)[1])

    assert in_view(page)[0] == pytest.approx(whole / 8, 0.01)
    assert starts == sorted(set(starts))
    page.mouse.move(700, box["y"] + 30)
    assert re.search(r", \d[\d.]{0,3} [mu]s$", page.inner_text(".tip"))
    page.get_by_role("button", name="Reset").click()
    assert in_view(page) == [whole, 0]


def test_any_rank_opens_and_the_keyboard_reaches_its_events(skewed, visit):
    page = visit(skewed, "#timeline")
    page.get_by_role("combobox", name="Open").select_option("rank 0")
    page.locator("#timeline canvas").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert "on rank 0" in page.inner_text(".details")
    whole = in_view(page)[0]
    page.keyboard.press("w")
    assert in_view(page)[0] == pytest.approx(whole / 2, 0.01)
    page.keyboard.press("Escape")
    assert page.locator(".details").is_hidden()


def test_a_click_on_a_kernel_tells_all_and_markup_stays_text(warehouse, tmp_path, visit):
    entries = [step(1, 1, 1_000), frame(f"train.py(3): {MARKUP}", 2, 100)]
    entries += [frame(f"nn.Module: {MARKUP}", 3, 90), op(MARKUP, 10, 20, **{"Input Dims": [[7]]})]
    warehouse([*entries, call(12, 3, 1), kernel(MARKUP, 20, 970, 1)]).report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html", "#timeline")
    canvas = page.locator("#timeline canvas")

    canvas.click(position={"x": 600, "y": canvas.bounding_box()["height"] - 14})

    facts = dict(
        zip(
            *(page.locator(f".details {tag}").all_inner_texts() for tag in ("dt", "dd")),
            strict=True,
        )
    )
    assert (facts["Op"], facts["Shapes"], facts["Module"]) == (MARKUP, "[[7]]", MARKUP)
    assert facts["Source"] == f"train.py(3): {MARKUP}"
    assert "It began 5.00 us after its launch, cudaLaunchKernel, returned" in facts["Why then"]
    page.locator(".details button").first.click()
    assert page.inner_text(".details h3") == "cudaLaunchKernel"
    assert MARKUP in page.locator(".flame button").all_text_contents()
    assert page.locator("main a, main script").count() == 0


def test_a_long_delay_after_the_launch_is_not_put_down_to_the_host(warehouse, tmp_path, visit):
    entries = [step(1, 1, 9_000), call(2, 1, 2), kernel("first", 4, 2, 2)]
    entries += [call(12, 3, 1), kernel("held", 5_015, 900, 1)]
    warehouse(entries).report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")

    page.get_by_label("Find events").fill("held")
    page.keyboard.press("Enter")

    assert "5.00 ms earlier. The trace does not show what held it up" in page.inner_text(".details")


def test_tables_sort_and_filter(skewed, visit):
    page = visit(skewed)
    page.locator("#ops").get_by_role("button", name="Show all").click()
    calls = [int(text) for text in page.locator("#ops td:nth-child(3)").all_inner_texts()]
    for expected in (max(calls), min(calls)):
        page.locator("#ops th button", has_text="Calls").click()
        assert page.locator("#ops td").nth(2).inner_text() == f"{expected:,}"
    for typed in ("profilerstep", "^prof.*p$"):
        page.fill("#ops input", typed)
        assert page.locator("#ops td.name").all_inner_texts() == ["ProfilerStep"]
    page.fill("#ops input", "nothing(")
    assert page.locator("#ops [role=status]").inner_text() == "No rows match."


def test_odd_names_stay_text_and_empty_sections_advise(tmp_path, visit):
    trace = ROOT / "tests/cases/odd_names/trace.json.gz"
    tracewh.ingest(trace, tmp_path / "w").report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.locator("#ops").get_by_role("button", name="Show all").click()
    names = page.locator("#ops .whole").all_text_contents()
    assert {"<script>alert(1)</script>", 'say "hello"', "'; --"} <= set(names)
    advice = {"modules": "with_stack", "roofline": "record_shapes", "memory": "profile_memory"}
    for key, word in (advice | {"waits": "every rank"}).items():
        assert word in page.inner_text(f"#{key}")


def test_it_fits_a_narrow_dark_window_and_names_open_on_focus(skewed, visit):
    page = visit(skewed)
    page.set_viewport_size({"width": 800, "height": 800})
    page.emulate_media(color_scheme="dark")
    plotted(page)

    assert page.evaluate("document.documentElement.scrollWidth") == 800
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 29)"
    cell = page.locator("#kernels td.name").first
    cell.focus()
    assert cell.inner_text() == cell.get_attribute("title")
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_a_reload_returns_to_the_section(skewed, visit):
    page = visit(skewed, "#kernels")
    page.reload()
    page.wait_for_selector("body[data-ready]")

    assert 0 < page.locator("#kernels").bounding_box()["y"] < 100
