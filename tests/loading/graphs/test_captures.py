"""How a capture is given or found, and what later ingests make of it."""

import pytest

import tracewh
from tests.cli_support import output
from tests.graph_traces import captured, model, replayed
from tests.traces import kernel, op, rows, value, write_trace
from tracewh.api.loading import ingest_files

pytestmark = pytest.mark.slow

VLLM = "graph_capture_rank_0.1773709742341309550.pt.trace.json"
HEAD = "SELECT input_dims FROM kernel_context WHERE name = 'head' ORDER BY rank"


def head(batch):
    return (f"[[{batch},64],[64,1000]]",)


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "job/rank0.json", replayed(model()), rank=0)


@pytest.fixture
def capture(tmp_path):
    return write_trace(tmp_path / "elsewhere/capture.json", captured(model()))


@pytest.fixture
def wh(tmp_path):
    return tmp_path / "wh"


def status(*arguments, **options):
    [outcome] = ingest_files(*arguments, **options)
    return outcome.status


@pytest.mark.parametrize(
    "name",
    [
        VLLM,
        f"capture_traces/{VLLM}",
        "capture_traces/bs_32_rank0.json",
        "graph_capture_profile/cuda_graph_capture-Runner-TP-0.json",
    ],
)
@pytest.mark.parametrize("given", ["job", "job/rank0.json"])
def test_a_capture_beside_the_trace_is_used_and_is_no_run(tmp_path, trace, wh, caplog, name, given):
    write_trace(trace.parent / name, captured(model()), rank=0)

    db = tracewh.ingest(tmp_path / given, wh)

    assert rows(db, HEAD) == [head(32)]
    assert value(db, "SELECT count(*) FROM ranks") == 1
    [note] = caplog.messages
    assert f"{name} is a graph capture, so it gives" in note


def test_a_benchmarks_trace_is_not_taken_for_a_capture(trace, wh):
    write_trace(trace.parent / "bs_32_rank0.json", captured(model()))

    assert value(tracewh.ingest(trace.parent, wh), "SELECT count(*) FROM ranks") == 2


def test_a_capture_with_no_trace_beside_it_is_a_run(tmp_path, wh):
    folder = write_trace(tmp_path / "alone" / VLLM, captured(model())).parent
    (folder / "execution_details.json").write_text('[{"batch_size": 32}]')

    assert rows(tracewh.ingest(folder, wh), "SELECT run FROM ranks") == [("alone",)]


def test_a_named_capture_in_the_folder_is_no_run(trace, wh):
    capture = write_trace(trace.parent / "startup.json", captured(model()), rank=0)

    db = tracewh.ingest(trace.parent, wh, graph_capture=capture)

    assert rows(db, HEAD) == [head(32)]
    assert value(db, "SELECT count(*) FROM ranks") == 1


def test_a_rank_takes_its_own_capture_or_else_the_lowest(tmp_path, wh):
    for rank in range(3):
        write_trace(tmp_path / f"job/{rank}.json", replayed(model()), rank=rank)
    for rank, batch in enumerate((8, 16)):
        write_trace(tmp_path / f"job/graph_capture_rank_{rank}.json", captured(model(batch)))

    assert rows(tracewh.ingest(tmp_path / "job", wh), HEAD) == [head(8), head(16), head(8)]


def test_a_capture_updates_a_stored_rank_and_then_stays(trace, capture, wh):
    tracewh.ingest(trace, wh)

    assert status(trace, wh, graph_capture=capture) == "loaded"
    assert status(trace, wh, graph_capture=capture) == "unchanged"
    assert status(trace, wh) == "unchanged"
    assert status(trace, wh, steps="serve") == "loaded"
    assert rows(tracewh.open(wh), HEAD) == [head(32)]


def test_another_capture_replaces_it_but_one_that_is_found_does_not(trace, capture, wh):
    tracewh.ingest(trace, wh, graph_capture=capture)
    other = write_trace(capture.with_name("other.json"), captured(model(8)))
    write_trace(trace.parent / VLLM, captured(model(16)))

    assert status(trace, wh, graph_capture=other) == "loaded"
    assert status(trace, wh) == "unchanged"
    assert rows(tracewh.open(wh), HEAD) == [head(8)]


def test_a_changed_capture_is_read_again(trace, capture, wh):
    tracewh.ingest(trace, wh, graph_capture=capture)
    write_trace(capture, captured(model(128)))

    assert rows(tracewh.ingest(trace, wh, graph_capture=capture), HEAD) == [head(128)]


def test_a_capture_that_is_gone_is_missed_only_when_needed(trace, capture, wh, caplog):
    tracewh.ingest(trace, wh, graph_capture=capture)
    capture.unlink()

    assert rows(tracewh.ingest(trace, wh), HEAD) == [head(32)]
    assert rows(tracewh.ingest(trace, wh, steps="serve"), HEAD) == [(None,)]
    [message] = caplog.messages
    assert "capture.json is gone" in message


@pytest.mark.parametrize(
    ("text", "says"),
    [(None, "--graph-capture: .* does not exist"), ("[1]", "the capture .* is not a trace")],
)
def test_a_bad_capture_is_one_line_and_loads_nothing(tmp_path, trace, wh, text, says):
    capture = tmp_path / "capture.json"
    if text:
        capture.write_text(text)

    with pytest.raises(tracewh.TracewhError, match=says) as raised:
        tracewh.ingest(trace, wh, graph_capture=capture)

    assert "\n" not in str(raised.value)
    assert not list(wh.glob("ranks/*"))


def test_a_damaged_capture_that_was_only_found_is_a_warning(trace, wh, caplog):
    (trace.parent / VLLM).write_text("")

    assert rows(tracewh.ingest(trace, wh), HEAD) == [(None,)]
    assert "lacks the ops of a graph" in caplog.text


def test_a_trace_with_no_graph_says_that_the_capture_was_not_used(tmp_path, capture, wh, caplog):
    trace = write_trace(tmp_path / "eager.json", [op("aten::mm", 1, 2), kernel("gemm", 3, 1)])

    tracewh.ingest(trace, wh, graph_capture=capture)

    assert caplog.messages == [
        f"{trace} has no kernels of a graph, so --graph-capture was not used."
    ]


@pytest.mark.parametrize("command", ["ingest", "analyze"])
def test_the_commands_take_the_flag(trace, capture, wh, command):
    output(command, trace, "--graph-capture", capture, "-w", wh)

    assert rows(tracewh.open(wh), HEAD) == [head(32)]
