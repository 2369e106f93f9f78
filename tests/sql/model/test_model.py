import gzip
import json
from collections import Counter

import pytest

import tracewh
from tests.cli_support import cli, output
from tests.traces import annotation, call, frame, kernel, op, rows, value, write_trace

pytestmark = pytest.mark.slow

CHECKPOINTS = ["checkpoint_reentrant", "checkpoint_nonreentrant", "checkpoint_two_threads"]
ROOT = "autograd::engine::evaluate_function: "
PAIRS = """
    SELECT b.name, f.name, f.sequence_number, f.tid, c.phase, string_split(c.module, '/')[-1]
    FROM backward_links
    JOIN events AS f ON f.event_id = forward_id
    JOIN events AS b ON b.event_id = backward_id
    JOIN op_context AS c ON c.event_id = forward_id
    ORDER BY b.ts_ns
"""


def numbered(name, ts, dur, number, thread=0, **more):
    return op(name, ts, dur, **{"Sequence number": number, "Fwd thread id": thread}, **more)


def backward(name, ts, number, thread=1, **more):
    inner = numbered(name, ts + 1, 18, number, thread, **more)
    return [numbered(ROOT + name, ts, 20, number, thread, **more), inner]


@pytest.mark.parametrize("folder", CHECKPOINTS)
def test_pairs_and_ops_equal_what_autograd_did(reference, truth_of, folder):
    db, truth = reference(f"traces/recorded/{folder}"), truth_of(folder)
    labels = {path: module["label"] for path, module in truth["modules"].items()}
    counted = {name for m in truth["modules"].values() for ops in m["ops"].values() for name in ops}
    expected = Counter()
    for module in truth["modules"].values():
        for phase, ops in module["ops"].items():
            expected.update({(module["label"], phase, name): n for name, n in ops.items()})
        # A recompute that stops inside a Linear has begun its op, which the truth leaves out.
        if module["label"].startswith("Linear"):
            expected[module["label"], "recompute", "aten::addmm"] += module["calls"].get(
                "interrupted", 0
            )

    found = rows(
        db, "SELECT string_split(module, '/')[-1], phase, name FROM op_context WHERE module NOTNULL"
    )

    assert Counter(row for row in found if row[2] in counted) == +expected
    assert truth["pairs"]
    assert [(*pair[:4], pair[4] == "recompute", pair[5]) for pair in rows(db, PAIRS)] == [
        (
            pair["backward"],
            pair["forward"],
            pair["sequence_number"],
            str(truth["threads"][pair["forward_thread"]]),
            pair["forward_phase"] == "recompute",
            labels.get(pair["module"]),
        )
        for pair in truth["pairs"]
    ]


@pytest.mark.parametrize(
    ("folder", "links"),
    [(f"recorded/{name}", n) for name, n in zip(CHECKPOINTS, (28, 26, 28), strict=True)]
    + [("public/a100_ddp", 543)],
)
def test_sequence_numbers_never_disagree_with_flows(reference, shared, tmp_path, folder, links):
    [source] = (shared / "traces" / folder).glob("*.gz")
    text = gzip.decompress(source.read_bytes()).replace(b'"fwdbwd"', b'"unused"')
    (tmp_path / "trace.json").write_bytes(text)
    query = "SELECT forward_id, backward_id, root_id FROM backward_links"

    found = set(rows(tracewh.ingest(tmp_path / "trace.json", tmp_path / "wh"), query))

    by_flows = set(rows(reference(f"traces/{folder}"), query))
    assert by_flows
    assert found <= by_flows
    assert len(found) == links


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("recorded/transformer", (6030, 3, 8, 40745934, 369, 288, 21)),
        ("recorded/checkpoint_reentrant", (536, 35, 6, 10201136, 52, 28, 18)),
        ("recorded/checkpoint_nonreentrant", (538, 67, 5, 9832801, 48, 26, 18)),
        ("recorded/checkpoint_two_threads", (1072, 70, 6, 19437097, 104, 56, 36)),
        ("recorded/compiled", (330, 3, 7, 9686062, 27, 9, 2)),
        ("public/mi300_resnet_checkpoint", (11128, 781, 6, 113605604, 399, 213, 73)),
        ("public/a100_ddp", (23128, 2059, 7, 934762765, 1026, 543, 0)),
        ("public/h100_bert", (612, 2, 5, 4432054, 0, 0, 84)),
    ],
)
def test_trees_roots_links_and_modules_of_real_traces(reference, folder, expected):
    query = """SELECT count(*), count(*) FILTER (depth = 0), max(depth),
        (SELECT sum(self_ns) FROM module_breakdown), (SELECT count(*) FROM _backward_roots),
        (SELECT count(*) FROM backward_links), (SELECT count(DISTINCT label) FROM _module_calls)
        FROM op_tree"""

    assert rows(reference(f"traces/{folder}"), query) == [expected]


def test_device_time_by_phase_of_a_checkpointed_resnet(reference):
    query = """SELECT phase, module NOTNULL, sum(kernels), sum(gpu_self_ns)
        FROM module_breakdown WHERE kernels > 0 GROUP BY ALL"""

    assert set(rows(reference("traces/public/mi300_resnet_checkpoint"), query)) == {
        ("forward", True, 846, 6515595),
        ("recompute", True, 615, 4209958),
        ("backward", True, 828, 9062755),
        ("backward", False, 6, 35753),
        ("accumulate_grad", False, 192, 47597489),
        ("other", False, 198, 974117),
        ("no_launch", False, 968, 31834405),
    }


MODEL = [
    frame("train.py(3): main", 90, 400),
    frame("nn.Module: Net_0", 100, 100),
    frame("nn.Module: Linear_0", 110, 50),
    frame("model.py(7): forward", 111, 48),
    frame("torch/nn/functional.py(9): linear", 112, 46),
    numbered("aten::linear", 115, 40, 4),
    numbered("aten::mm", 120, 30, 4, **{"Input Dims": [[2, 3]]}),
    call(125, 5, 1),
    kernel("forward_gemm", 130, 10, 1),
    annotation("backward pass", 290, 50),
    *backward("MmBackward0", 300, 4, tid=11),
    call(305, 5, 2, tid=11),
    kernel("backward_gemm", 310, 20, 2),
    annotation("Optimizer.step", 400, 20),
    call(405, 5, 3),
    kernel("adam", 410, 3, 3),
    kernel("stray", 450, 1),
]


def test_a_kernel_leads_to_its_op_module_and_line(warehouse):
    db = warehouse(MODEL)

    query = "SELECT name, op, phase, module, source_line FROM kernel_context ORDER BY event_id"
    assert rows(db, query) == [
        ("forward_gemm", "aten::mm", "forward", "Net_0/Linear_0", "model.py(7): forward"),
        ("backward_gemm", "MmBackward0", "backward", "Net_0/Linear_0", "model.py(7): forward"),
        ("adam", "Optimizer.step", "other", None, "train.py(3): main"),
        ("stray", None, "no_launch", None, None),
    ]
    query = "SELECT sum(gpu_self_ns) FROM source_breakdown WHERE source_line ^@ 'model.py'"
    assert value(db, query) == 30_000
    assert rows(db, "SELECT name, gpu_total_ns FROM annotation_breakdown ORDER BY 2") == [
        ("Optimizer.step", 3_000),
        ("backward pass", 20_000),
    ]


def test_a_number_on_two_threads_links_to_neither(warehouse):
    first, second = (numbered("aten::mm", 10, 5, 0, tid=tid) for tid in (1, 2))
    on_one_thread = [first, *backward("MmBackward0", 100, 0)]

    db = warehouse(on_one_thread, [*on_one_thread, second])

    assert rows(db, "SELECT rank, forward_id FROM backward_links") == [(0, 0)]


def test_without_stacks_modules_are_null_and_show_names_the_option(tmp_path):
    db = tracewh.ingest(write_trace(tmp_path / "t.json", MODEL), tmp_path / "wh", skip_debug=True)

    assert rows(db, "SELECT count(module), sum(gpu_self_ns) FROM module_breakdown") == [(0, 34_000)]
    assert "with_stack=True" in cli("show", "module_breakdown", "-w", db.path).stderr


def test_the_tree_command(warehouse):
    db = warehouse([*MODEL, op("aten::linear", 600, 10), op("aten::mm", 601, 2)])

    merged = json.loads(output("tree", "--depth", "2", "-f", "json", "-w", db.path))
    modules = output("tree", "--modules", "-w", db.path)
    folded = output("tree", "--modules", "--folded", "--gpu", "-w", db.path)

    [mm] = [row for row in merged if row["path"] == "aten::linear > aten::mm"]
    assert (mm["calls"], mm["total_ns"], mm["gpu_total_ns"]) == (2, 32_000, 10_000)
    assert max(row["depth"] for row in merged) == 1
    assert [line.split()[-1] for line in modules.splitlines()[2:4]] == ["Net_0", "Linear_0"]
    assert sorted(folded.splitlines()) == [
        "(no module);no_launch 1000",
        "(no module);other 3000",
        "Net_0;Linear_0 30000",
    ]
