import os
import shutil

import pytest

from tests.traces import call, kernel, op, step, write_trace

pytest.importorskip("pandas", reason="needs the hta extra")

from tracewh.hta import TraceAnalysis

pytestmark = pytest.mark.slow

TWO_STEPS = [
    call(50, 1, 1),
    kernel("before_the_steps", 210, 1, 1),
    step(1, 100, 100),
    call(110, 1, 2),
    kernel("of_the_first_step", 220, 1, 2),
    step(2, 200, 100),
    call(205, 1, 3),
    kernel("of_the_last_step", 230, 1, 3),
    kernel("unlaunched", 120, 1),
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEWH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "hta"


def test_trace_files_set_the_rank_whatever_the_file_says(tmp_path):
    trace = write_trace(tmp_path / "rank3.json", TWO_STEPS, rank=5)

    analysis = TraceAnalysis(trace_files={0: trace, 1: trace})

    assert analysis.warehouse.sql("SELECT rank FROM ranks ORDER BY 1")[0].to_pylist() == [0, 1]


def test_the_last_step_is_dropped_only_on_request(tmp_path):
    folder = write_trace(tmp_path / "job" / "a.json", TWO_STEPS).parent

    def kernels(**options):
        events = TraceAnalysis(trace_dir=folder, **options).t.get_trace(0)
        return list(events[events.stream > 0].s_name)

    assert kernels() == ["before_the_steps", "of_the_first_step"]
    assert len(kernels(include_last_profiler_step=True)) == 4


def test_the_same_content_elsewhere_is_not_parsed_again(tmp_path, monkeypatch):
    folder = write_trace(tmp_path / "job" / "a.json", TWO_STEPS).parent
    first = TraceAnalysis(trace_dir=folder)
    moved = shutil.move(folder, tmp_path / "moved")
    monkeypatch.delattr("tracewh.hta.cache.ingest_files")

    second = TraceAnalysis(trace_dir=moved)

    assert second.warehouse.path == first.warehouse.path
    assert second.t.trace_files == {0: os.path.join(moved, "a.json")}


def test_changed_content_is_read_and_the_cache_stays_bounded(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("TRACEWH_CACHE_GB", "0")
    for name in ("old", "new"):
        analysis = TraceAnalysis({0: write_trace(tmp_path / "a.json", [op(name, 1, 1)])})

    assert list(analysis.t.get_trace(0).s_name) == ["new"]
    assert list(cache.iterdir()) == [analysis.warehouse.path]
