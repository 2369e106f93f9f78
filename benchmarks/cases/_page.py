"""What a report costs its reader."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import BUILD_DIR, BenchmarkError, programs
from benchmarks.measure import run_once
from benchmarks.report import Row


def rows(what: str, warehouse: Path) -> Iterator[Row]:
    file = BUILD_DIR / f"{warehouse.name}.html"
    run_once(programs.tracewh("report", "-o", file, "-w", warehouse))
    size, ready_s = file.stat().st_size, _ready_s(file)
    yield Row(f"{what}, its size", f"{size / 1e6:.1f} MB", "", None, "under 10 MB", size < 1e7)
    yield Row(f"{what}, until it can be used", f"{ready_s:.2f} s", "", None, "2 s", ready_s < 2)


def _ready_s(file: Path) -> float:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        raise BenchmarkError("this needs the program chromium")
    with sync_playwright() as driver:
        browser, times = driver.chromium.launch(executable_path=chromium), []
        for _ in range(3):
            page = browser.new_page()
            page.goto(file.as_uri())
            page.wait_for_selector("body[data-ready]")
            times.append(int(page.get_attribute("body", "data-ready") or 0) / 1000)
            page.close()
    return median(times)
