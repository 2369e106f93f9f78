"""Which op, shapes and module a graph's kernels get."""

import json

import pytest

import tracewh
from tests.graph_traces import captured, launched, model, replayed
from tests.traces import annotation, call, kernel, rows, value, write_trace

pytestmark = pytest.mark.slow

IN_GRAPH = (
    "FROM kernel_context JOIN events USING (event_id) WHERE ts_ns % 1_000_000_000 >= 50_000_000"
)


@pytest.fixture
def contexts(tmp_path):
    """Ingests a trace with captures, and returns each replayed kernel's op, shapes and module."""

    def ingest(trace, *captures, **named):
        files = {f"{n}.json": entries for n, entries in enumerate(captures)}
        for name, entries in (files | named).items():
            write_trace(tmp_path / "captures" / name, entries)
        db = tracewh.ingest(
            write_trace(tmp_path / "trace.json", trace),
            tmp_path / "wh",
            graph_capture=tmp_path / "captures" if captures or named else None,
        )
        found = rows(db, f"SELECT op, kernel_context.input_dims, module {IN_GRAPH} ORDER BY ts_ns")
        return [(op, dims and json.loads(dims), module) for op, dims, module in found]

    return ingest


def known(nodes, shapes=True):
    return [(node.op, node.dims if shapes else None, f"Net_0/{node.module}") for node in nodes]


NOTHING = (None, None, None)


def test_each_replay_gets_the_captured_ops(contexts):
    trace = replayed(model()) + replayed(model(), 60_000)

    assert contexts(trace, captured(model())) == known(model()) * 2


def test_a_few_may_be_missing_on_either_side(contexts):
    nodes = model(layers=6)
    expected = known(nodes)
    expected[15] = NOTHING
    del expected[4]

    assert contexts(replayed(nodes[:4] + nodes[5:]), captured(nodes[:15] + nodes[16:])) == expected


def test_another_models_capture_gives_nothing(contexts, caplog):
    other = [node._replace(kernel=node.kernel + "2") if node.grid else node for node in model()[1:]]

    assert contexts(replayed(model()), captured(other)) == [NOTHING] * 11
    [message] = caplog.messages
    assert "replays no graph that" in message


def test_names_choose_among_batch_sizes(contexts):
    small, large = model(8, gemm="small"), model(32, gemm="large")

    found = contexts(
        replayed(small) + replayed(large, 60_000), captured(large) + captured(small, 2000)
    )

    assert found == known(small) + known(large)


def test_batch_sizes_that_fit_equally_give_no_shapes(contexts, caplog):
    found = contexts(replayed(model()), captured(model(8)) + captured(model(32), 2000))

    assert found == known(model(), shapes=False)
    assert "has no shapes for 100%" in caplog.text


@pytest.mark.parametrize(("tokens", "size"), [(16, 16), (13, 16), (32, 32), (5, None), (40, None)])
def test_the_engines_marks_tell_the_batch_size(contexts, tokens, size):
    captures = [captured(model(n), label=f"capture_{n}_FULL") for n in (8, 16, 32)]

    assert contexts(replayed(model(), tokens=tokens), *captures) == known(model(size), bool(size))


def test_sglangs_file_names_tell_the_batch_size(contexts):
    captures = {f"bs_{n}_rank0.json": captured(model(n)) for n in (8, 16)}
    trace = [annotation("step[DECODE bs=16]", 49_999, 20), *replayed(model())]

    assert contexts(trace, **captures) == known(model(16))


def test_grids_tell_the_batch_size(contexts):
    capture = captured(model(8), grids=True) + captured(model(32), 2000, grids=True)

    assert contexts(replayed(model(8), grids=True), capture) == known(model(8))


def test_other_kernels_for_the_products_mean_other_shapes(contexts):
    def long(batch, gemm):
        return [
            each
            for node in model(batch, gemm=gemm)
            for each in [node] + [model()[0]] * (node.op == "aten::silu")
        ]

    found = contexts(replayed(long(8, "small")), captured(long(32, "large")))

    assert [op for op, _, _ in found] == [None if node.grid else node.op for node in long(8, "")]
    assert {dims for _, dims, _ in found} == {None}


def test_equal_pieces_give_the_module_that_they_share(contexts):
    pieces = [model()[start : start + 3] for start in (1, 4, 7)]
    capture = [e for n, piece in enumerate(pieces) for e in captured(piece, 1000 * (n + 1))]

    found = contexts(replayed(pieces[1]), capture)

    assert found == [(node.op, node.dims, "Net_0") for node in pieces[1]]


def test_an_op_that_lacks_a_kernel_has_no_shapes(contexts):
    nodes = model()
    # The head's product launches twice.
    capture = [*captured(nodes), call(1105.5, 1, 9, "hipLaunchKernel", kernel="split_k")]

    assert contexts(replayed(nodes), capture) == known(nodes[:-1]) + known(nodes[-1:], shapes=False)


def test_cudas_nameless_launches_align_by_position(contexts):
    assert contexts(replayed(model()), captured(model(), hip=False)) == known(model())


def test_nameless_launches_do_not_align_if_one_is_missing(contexts):
    assert contexts(replayed(model()[1:]), captured(model(), hip=False)) == [NOTHING] * 10


@pytest.mark.parametrize("is_numbered", [True, False])
def test_parallel_branches_need_node_ids_to_align_by_position(contexts, is_numbered):
    nodes, trace = model(), replayed([])
    order = [0, 2, 1, 3, 5, 4, 6, 8, 7, 9, 10]
    for n, place in enumerate(order):
        node_id = {"graph node id": 2**33 + place} if is_numbered else {}
        trace.append(kernel(nodes[place].kernel, 50_010 + n, 1, 50_000, place % 3, **node_id))

    found = contexts(trace, captured(nodes, hip=False))

    assert found == (known([nodes[place] for place in order]) if is_numbered else [NOTHING] * 11)


def test_a_warm_up_in_the_capture_tells_nameless_graphs_apart(contexts):
    capture = []
    for start, batch in ((1000, 8), (3000, 32)):
        capture += launched(model(batch), start, hip=False, runs=True, grids=True)
        capture += captured(model(batch), start + 1000, hip=False)

    assert contexts(replayed(model(32), grids=True), capture) == known(model(32))


def test_a_capture_in_the_same_trace_serves(contexts, caplog):
    assert contexts(captured(model()) + replayed(model())) == known(model())
    assert not caplog.messages


def test_eager_passes_in_the_same_trace_serve(contexts):
    nodes = [node._replace(dims=[[n]]) for n, node in enumerate(model(layers=2)[1:-1])]
    warm_up = launched(nodes * 2, 1000, hip=False, runs=True)

    assert contexts(warm_up + replayed(nodes)) == known(nodes)


def test_an_eager_pass_may_have_one_more_kernel(contexts):
    nodes = model(layers=6)
    longer = [*nodes[:8], nodes[0]._replace(kernel="cast"), *nodes[8:]]

    assert contexts(launched(longer, 1000, hip=False, runs=True) + replayed(nodes)) == known(nodes)


@pytest.mark.parametrize("by", ["grids", "tokens"])
def test_an_eager_prefill_gives_a_decode_no_shapes(contexts, by):
    trace = launched(model(888), 1000, hip=False, runs=True, grids=by == "grids")
    if by == "tokens":
        trace.append(annotation("execute_context_1(888)_generation_0(0)", 990, 200))
    trace += replayed(model(32), grids=by == "grids", tokens=32 if by == "tokens" else None)

    assert contexts(trace) == known(model(), shapes=False)


def test_a_real_vllm_graph_gets_its_ops(shared, tmp_path):
    folder = shared / "traces/public"
    [capture] = (folder / "mi300_vllm_graph_capture").glob("*.gz")

    db = tracewh.ingest(folder / "mi300_vllm_graph", tmp_path / "wh", graph_capture=capture)

    assert value(db, "SELECT count(input_dims) FROM kernel_context WHERE module ^@ 'GptOss'") == 421
    assert rows(
        db, "SELECT calls, flops FROM op_roofline WHERE name = 'aten::addmm' ORDER BY 2"
    ) == [(24, 24 * 32 * n * (2 * k + 1)) for k, n in ((2880, 32), (4096, 2880), (2880, 5120))]
