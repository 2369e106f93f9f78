"""Every kind of export and overlay, opened in the real Perfetto."""

import json

import pytest

import tracewh
from tests.output.perfetto.viewer import perfetto
from tests.traces import call, flow, frame, kernel, op, rows, span, step, write_trace

CROSSING = [
    frame("enter", 1, 9),
    step(1, 5, 200),
    op("first", 10, 20),
    op("second", 25, 20),
    op("third", 28, 30),
    call(60, 2, 1),
    call(64, 2, 2),
    kernel("early", 70, 20, 1, stream=0),
    kernel("dependent", 88, 20, 2, stream=0),
    span("cuda_sync", "Context Sync", 100, 20, pid=0, tid=-1),
    op("on a wide thread", 10, 20, tid=2**40),
    op("on another", 20, 20, tid=2**41),
    *(flow("s", 64, "launch:2"), flow("f", 88, "launch:2", pid=0, tid=0) | {"bp": "e"}),
    *(flow("s", 11, "again"), flow("f", 12, "again") | {"bp": "e"}),
    *(flow("s", 13, "again"), flow("f", 14, "again") | {"bp": "e"}),
]
PUBLIC = ["xplane_jax_conv", "xplane_jax_legacy", "tpu_inference", "tf_gpu_worker", "h100_bert"]
PUBLIC += ["a100_simple_add", "begin_end_pairs", "mi300_pid_clash", "v100_dlrm_8_ranks"]


@pytest.fixture(scope="module")
def shown(needs, browser):
    """Opens a file, and checks that Perfetto found no fault and lost no slice."""
    needs("viztracer")
    with perfetto(browser) as viewer:

        def show(file):
            entries = json.loads(file.read_text())["traceEvents"]
            slices = sum(entry.get("ph") in ("X", "B", "i", "I") for entry in entries)
            assert viewer.open(file).errors() == {}
            assert viewer.rows("SELECT count(*) FROM slice") == [[slices]] != [[0]]
            return viewer

        yield show


@pytest.mark.parametrize("ranks", [1, 3])
def test_what_crosses_on_a_track_is_kept_with_its_flows(warehouse, shown, tmp_path, ranks):
    warehouse(*[CROSSING] * ranks).export(tmp_path / "t.json")

    ends = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out "
    ends += "JOIN slice b ON b.id = slice_in"
    assert shown(tmp_path / "t.json").rows(ends).count(["cudaLaunchKernel", "dependent"]) == ranks


def test_halves_that_cross_are_paired_by_name(warehouse, shown, tmp_path):
    times = [("B", "a", 1), ("B", "b", 2), ("E", "a", 5), ("E", "b", 9)]
    db = warehouse(
        [{"ph": ph, "name": name, "pid": 1, "tid": 1, "ts": ts} for ph, name, ts in times]
    )
    db.export(tmp_path / "t.json")

    expected = [("a", 4_000), ("b", 7_000)]
    assert rows(db, "SELECT name, dur_ns FROM events WHERE ph = 'B' ORDER BY name") == expected
    slices = shown(tmp_path / "t.json").rows("SELECT name, dur FROM slice ORDER BY name")
    assert list(map(tuple, slices)) == expected


def test_the_lanes_are_joined_again_on_ingest(warehouse, tmp_path):
    db = warehouse(CROSSING)
    db.export(tmp_path / "t.json")

    assert "10 [lane 2]" in (tmp_path / "t.json").read_text()
    again = tracewh.ingest(tmp_path / "t.json", tmp_path / "again")
    for table in ("events", "frames"):
        select = f"SELECT * EXCLUDE (run) FROM {table} ORDER BY event_id"
        assert rows(again, select) == rows(db, select)


def test_the_check_sees_the_faults_of_a_file_as_recorded(shown, tmp_path):
    with pytest.raises(AssertionError, match="slice_drop_overlapping_complete_event"):
        shown(write_trace(tmp_path / "t.json", CROSSING))


@pytest.mark.parametrize("cut", [{}, {"steps": [11], "counters": True}, {"ranks": [2]}])
def test_an_export_of_ranks(example, shown, tmp_path, cut):
    example("slow_kernel_skewed").export(tmp_path / "t.json", **cut)

    assert shown(tmp_path / "t.json").rows("SELECT count(*) FROM flow")[0][0] > 0


@pytest.mark.parametrize("only_critical", [False, True])
@pytest.mark.parametrize("scale", [None, {"gemm": 0.5}])
def test_an_overlay(example, shown, tmp_path, only_critical, scale):
    path = example("slow_kernel_skewed").critical_path(rank="all", step=11)
    path = path.what_if(scale) if scale else path
    path.overlay(tmp_path / "t.json", only_critical=only_critical, all_edges=not only_critical)

    assert shown(tmp_path / "t.json").rows("SELECT count(*) FROM flow")[0][0] > 0


@pytest.mark.parametrize("folder", PUBLIC)
def test_an_export_of_a_real_trace(reference, shown, tmp_path, folder):
    reference(f"traces/public/{folder}").export(tmp_path / "t.json", counters=True)

    viewer = shown(tmp_path / "t.json")
    if folder == "xplane_jax_conv":
        assert ["Stream #17(Kernel)"] in viewer.rows("SELECT name FROM thread")


@pytest.mark.parametrize("folder", ["xplane_jax_conv", "h100_bert", "a100_simple_add"])
def test_an_overlay_of_a_real_trace(reference, shown, tmp_path, folder):
    reference(f"traces/public/{folder}").critical_path().overlay(tmp_path / "t.json")

    assert shown(tmp_path / "t.json").rows("SELECT count(*) FROM flow")[0][0] > 0
