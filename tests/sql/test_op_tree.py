import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tracewh
from tests.traces import annotation, call, frame, kernel, op, rows, value
from tracewh.loading import nesting, trees
from tracewh.loading.nesting import Forest

MODEL = [
    annotation("forward", 100, 100),
    op("linear", 110, 50),
    op("mm", 120, 30),
    call(125, 5, correlation=1),
    call(155, 2, correlation=2),
    call(400, 2, correlation=3),
    op("other_thread", 120, 10, tid=11),
    kernel("gemm", 130, 40, correlation=1),
    kernel("bias", 170, 3, correlation=2),
    kernel("bare", 410, 7, correlation=3),
]


def test_paths_and_times(warehouse):
    db = warehouse(MODEL)

    query = "SELECT path, depth, self_ns, gpu_self_ns, gpu_total_ns FROM op_tree ORDER BY event_id"
    assert rows(db, query) == [
        ("forward", 0, 50_000, 0, 43_000),
        ("forward > linear", 1, 18_000, 3_000, 43_000),
        ("forward > linear > mm", 2, 25_000, 40_000, 40_000),
        ("forward > linear > mm > cudaLaunchKernel", 3, 5_000, 0, 0),
        ("forward > linear > cudaLaunchKernel", 2, 2_000, 0, 0),
        ("cudaLaunchKernel", 0, 2_000, 7_000, 7_000),
        ("other_thread", 0, 10_000, 0, 0),
    ]
    assert value(db, "SELECT sum(gpu_self_ns) FROM op_breakdown") == 50_000


def test_the_macro_gives_one_rank(warehouse):
    db = warehouse(MODEL, [op("alone", 10, 5)])

    assert rows(db, "SELECT rank, path FROM op_tree_of('job', 1)") == [(1, "alone")]


def test_frames_form_their_own_tree(warehouse):
    db = warehouse(
        [
            frame("main", 100, 100),
            frame("helper", 110, 20),
            op("inside_helper", 115, 5),
            op("crosses_helper", 125, 10),
            op("outside", 190, 20),
        ]
    )

    assert rows(db, "SELECT name, parent_id, depth FROM frames") == [
        ("main", None, 0),
        ("helper", 0, 1),
    ]
    assert rows(db, "SELECT frame_id, parent_id FROM events") == [
        (1, None),
        (0, None),
        (None, None),
    ]


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 14)), max_size=30))
def test_nesting_equals_a_stack(spans):
    start = np.array([s for s, _ in spans], np.int64)
    end = np.array([s + d for s, d in spans], np.int64)
    order = sorted(range(len(spans)), key=lambda i: (start[i], -end[i], i))
    stack, ancestors = [], []
    for place, i in enumerate(order):
        while stack and (start[i] >= end[order[stack[-1]]] or end[i] > end[order[stack[-1]]]):
            stack.pop()
        ancestors.append(list(stack))
        stack.append(place)
    instants = [set(range(start[i], end[i])) for i in order]
    below = [[d for d, above in enumerate(ancestors) if p in above] for p in range(len(order))]

    forest = Forest(start, end)

    assert forest.order.tolist() == order
    assert forest.parent.tolist() == [above[-1] if above else -1 for above in ancestors]
    assert forest.depths().tolist() == [len(above) for above in ancestors]
    assert forest.descendants().tolist() == [len(subtree) for subtree in below]
    assert forest.self_times(forest.descendants()).tolist() == [
        len(own.difference(*(instants[d] for d in subtree)))
        for own, subtree in zip(instants, below, strict=True)
    ]


def test_spilled_trees_equal_those_in_memory(examples, tmp_path, monkeypatch):
    kept = tracewh.ingest(examples / "transformer", tmp_path / "kept")
    monkeypatch.setattr(trees, "SPILL_ROWS", 1)
    monkeypatch.setattr(nesting, "_BLOCK", 7)

    spilled = tracewh.ingest(examples / "transformer", tmp_path / "spilled")

    assert spilled.view("events") == kept.view("events")
    assert spilled.view("frames") == kept.view("frames")
    assert value(kept, "SELECT sum(self_ns) FROM events") == 40_745_934
