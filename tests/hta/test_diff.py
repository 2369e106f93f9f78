import pytest

pytest.importorskip("pandas", reason="tracewh.hta needs pandas")

from tests.traces import call, frame, kernel, op, step, write_trace
from tracewh.errors import TracewhError
from tracewh.hta.trace_diff import DeviceType, LabeledTrace, TraceDiff

pytestmark = pytest.mark.slow


@pytest.fixture
def pair(tmp_path):
    for name, ops, dur in (("control", "abccd", 2), ("test", "bbcde", 3.25)):
        entries = [step(1, 10, 90), step(2, 100, 50), op("late", 110, 1), call(50, 1, 1)]
        entries += [op(letter, 11 + 5 * n, dur) for n, letter in enumerate(ops)]
        entries += [kernel(f"void k<{name}>()", 120, dur, 1)]
        write_trace(tmp_path / name / "a.json", entries, rank=3)
    return tmp_path / "control", tmp_path / "test"


def test_first_step_of_first_rank(pair):
    frame = TraceDiff.compare_traces(*pair)
    assert frame.loc["b"].to_dict() == {
        "Control_counts": 1,
        "Control_total_duration": 2,
        "Test_counts": 2,
        "Test_total_duration": 6.5,
        "diff_counts": 1,
        "diff_duration": 4.5,
        "counts_change_categories": "+",
    }
    assert TraceDiff.ops_diff(*pair, device_type=DeviceType.CPU) == {
        "added": ["e"],
        "deleted": ["a"],
        "increased": ["b"],
        "decreased": ["c"],
        "unchanged": ["ProfilerStep#1", "cudaLaunchKernel", "d"],
    }


def test_labels_short_names_and_chart(pair, tmp_path):
    old = LabeledTrace("Old", trace_dir=pair[0])
    frame = TraceDiff.compare_traces(old, pair[1], device_type=DeviceType.GPU, use_short_name=True)
    assert frame.reset_index().to_numpy().tolist() == [["k", 1, 2, 1, 3.25, 0, 1.25, "="]]
    TraceDiff.visualize_duration_diff(frame, False, tmp_path / "chart.html")
    assert '"name":"Old"' in (tmp_path / "chart.html").read_text()


def test_iterations(pair):
    old = LabeledTrace("Old", trace_dir=pair[0])
    assert TraceDiff.ops_diff(old, old, test_iteration=[1, 2])["added"] == [
        "ProfilerStep#2",
        "late",
    ]
    with pytest.raises(TracewhError, match="no iteration 7"):
        TraceDiff.compare_traces(old, old, test_iteration=7)


def test_no_steps_and_no_gpu(tmp_path):
    folder = write_trace(tmp_path / "a.json", [op("a", 1, 2)]).parent
    assert TraceDiff.ops_diff(folder, folder)["unchanged"] == ["a"]
    assert TraceDiff.compare_traces(folder, folder, device_type=DeviceType.GPU).shape == (0, 7)


def test_frames_device_annotations_and_sync_records_count(tmp_path):
    entries = [step(1, 10, 90), frame("inside", 20, 5), frame("after", 200, 5), call(50, 1, 1)]
    entries += [kernel("drawn", 60, 2, cat="gpu_user_annotation")]
    entries += [kernel("Stream Sync", 50, 1, 1, cat="cuda_sync")]
    folder = write_trace(tmp_path / "a.json", entries).parent
    names = TraceDiff.compare_traces(folder, folder, use_short_name=True).index
    assert set(names) == {"ProfilerStep#1", "Stream Sync", "cudaLaunchKernel", "drawn", "inside"}
