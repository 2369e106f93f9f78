"""Parents, depths and self times, as ingest works them out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracewh
from tests.traces import value
from tracewh.loading import call_trees, nesting
from tracewh.loading.nesting import Forest

pytestmark = pytest.mark.slow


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
    monkeypatch.setattr(call_trees, "SPILL_ROWS", 1)
    monkeypatch.setattr(nesting, "_BLOCK", 7)

    spilled = tracewh.ingest(examples / "transformer", tmp_path / "spilled")

    assert spilled.view("events") == kept.view("events")
    assert spilled.view("frames") == kept.view("frames")
    assert kept.view("frames").num_rows > 0
    assert value(kept, "SELECT sum(self_ns) FROM events") == 40_745_934
