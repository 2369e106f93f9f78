"""The views over two replays of a graph of 11 kernels, of 2 us each."""

import pytest

import tracewh
from tests.graph_traces import captured, model, replayed
from tests.traces import H100, in_shell, rows, value, write_trace
from tracewh.analysis.trees import op_tree
from tracewh.query.catalog import open_session
from tracewh.query.requirements import lacking
from tracewh.query.run import find_run

LAYER_FLOPS, HEAD_FLOPS = 2 * 32 * 64 * 128, 2 * 32 * 64 * 1000


def ingest(folder, capture):
    entries = replayed(model(), tokens=32) + replayed(model(), 50_100, tokens=32)
    trace = write_trace(folder / "trace.json", entries, deviceProperties=H100)
    file = capture and write_trace(folder / "capture.json", capture)
    return tracewh.ingest(trace, folder / "wh", graph_capture=file)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("with"), captured(model(), label="capture_32_FULL"))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("without"), None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * EXCLUDE (op_info) FROM events",
        "FROM frames",
        "FROM steps",
        "FROM key_averages",
        "SELECT entries, start_ns, end_ns FROM ranks",
        "SELECT * EXCLUDE (gpu_self_ns) FROM op_breakdown WHERE kind <> 'device_op'",
        "SELECT sum(gpu_self_ns) FROM op_breakdown",
        "SELECT sum(self_ns), sum(gpu_self_ns), sum(ops), sum(kernels) FROM module_breakdown",
    ],
)
def test_the_capture_changes_no_time_step_or_count(db, bare, query):
    assert rows(db, f"{query} ORDER BY ALL") == rows(bare, f"{query} ORDER BY ALL")


def test_replayed_ops_have_rows_of_their_own(db):
    query = "SELECT name, calls, total_ns, gpu_self_ns, gpu_total_ns FROM op_breakdown"

    assert in_shell(db, f"{query} WHERE kind = 'device_op' ORDER BY name") == [
        ("aten::embedding", 2, 0, 4000, 4000),
        ("aten::linear", 8, 0, 0, 16_000),
        ("aten::mm", 8, 0, 16_000, 16_000),
        ("aten::rms_norm", 6, 0, 12_000, 12_000),
        ("aten::silu", 6, 0, 12_000, 12_000),
    ]


def test_modules_get_the_kernels(db):
    query = "SELECT module, phase, gpu_self_ns, kernels FROM module_breakdown WHERE kernels > 0"

    assert rows(db, f"{query} ORDER BY module") == [
        *((f"Net_0/Block_{n}", "forward", 12_000, 6) for n in range(3)),
        ("Net_0/Embedding_0", "forward", 4000, 2),
        ("Net_0/Head_0", "forward", 4000, 2),
    ]


@pytest.mark.slow
def test_products_are_in_the_roofline_and_count_for_their_step(db):
    products = "SELECT calls, flops, gpu_ns FROM op_roofline WHERE name = 'aten::mm' ORDER BY calls"
    shapes = "SELECT calls, replayed FROM shape_breakdown WHERE name = 'aten::mm' ORDER BY calls"

    assert rows(db, products) == [(2, 2 * HEAD_FLOPS, 4000), (6, 6 * LAYER_FLOPS, 12_000)]
    assert rows(db, shapes) == [(2, 2), (6, 6)]
    assert value(db, "SELECT covered_ns FROM roofline_coverage") == 16_000 + 12_000
    assert value(db, "SELECT flops FROM efficiency") == HEAD_FLOPS + 3 * (LAYER_FLOPS + 32 * 128)


def test_the_tree_has_them_below_the_launch(db):
    root = op_tree(find_run(open_session(db.path), None, None))

    found = {path[1:]: (node.calls, node.gpu_total_ns) for path, node in root.walk()}
    assert root.gpu_total_ns == found["cudaGraphLaunch",][1] == 44_000
    assert found["cudaGraphLaunch", "aten::linear", "aten::mm"] == (8, 16_000)


@pytest.mark.parametrize("view", ["op_roofline", "module_breakdown"])
def test_only_a_graph_with_no_ops_points_to_the_flag(db, bare, view):
    def notes(warehouse):
        return lacking(open_session(warehouse.path), view, None, None, is_empty=False)

    assert notes(db) == []
    assert notes(bare)[-1].startswith("100% of the device time is in graphs")
    assert "--graph-capture" in notes(bare)[-1]
