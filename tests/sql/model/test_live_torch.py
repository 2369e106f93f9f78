"""Record with the installed PyTorch, and check against what the model is known to do."""

import pytest

import tracewh
from tests.traces import rows, value


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_checkpointed_model(torch, tmp_path, reentrant):
    from torch.utils.checkpoint import checkpoint

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = torch.nn.Linear(8, 8)
            self.block = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh())

        def forward(self, x):
            return checkpoint(self.block, self.stem(x), use_reentrant=reentrant).sum()

    net = Net()
    with torch.profiler.profile(with_stack=True, record_shapes=True) as profiler:
        net(torch.ones(4, 8)).backward()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))

    db = tracewh.ingest(tmp_path / "trace.json", tmp_path / "wh")

    query = """SELECT module, phase, count(*) FROM op_context
        WHERE name IN ('aten::addmm', 'aten::mm') GROUP BY ALL ORDER BY ALL"""
    assert rows(db, query) == [
        # The input needs no gradient, so the stem's backward has one product and the block's two.
        ("Net_0/Linear_0", "backward", 1),
        ("Net_0/Linear_0", "forward", 1),
        ("Net_0/Sequential_0/Linear_1", "backward", 2),
        ("Net_0/Sequential_0/Linear_1", "forward", 1),
        ("Net_0/Sequential_0/Linear_1", "recompute", 1),
    ]
    query = """SELECT phase FROM backward_links JOIN op_context ON event_id = forward_id
        WHERE name = 'aten::tanh'"""
    assert value(db, query) == ("recompute" if reentrant else "forward")
    query = """SELECT DISTINCT source_line FROM op_context
        WHERE name = 'aten::sum' AND root_id IS NULL"""
    lines = rows(db, query)
    assert [("test_live_torch.py" in line, line.endswith("forward")) for (line,) in lines] == [
        (True, True)
    ]
