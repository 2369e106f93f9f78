"""Phases of steps worked out by hand, in microseconds, and of recorded ones."""

import subprocess
import sys

import pytest

import tracewh
from tests.formats.test_xspace import PLANES, plane, write
from tests.traces import LOADER, annotation, call, kernel, op, rows, step, value

AUTOGRAD = 11
UPDATE = "Optimizer.step#SGD.step"


def numbered(name, ts, dur, number, **more):
    return op(name, ts, dur, **{"Sequence number": number, "Fwd thread id": 0}, **more)


def root(ts, dur, number, tid=AUTOGRAD):
    name = "autograd::engine::evaluate_function: MmBackward0"
    return op(name, ts, dur, tid=tid, **{"Sequence number": number, "Fwd thread id": 1})


def launch(ts, dur, name="work", **more):
    """The kernel runs long after, so only its launch can tell its phase."""
    return call(ts, 1, ts, **more), kernel(name, 10_000 + 100 * ts, dur, ts)


def phases(db):
    query = "SELECT phase, host_ns / 1000, gpu_ns / 1000 FROM phase_breakdown"
    return {phase: (host, gpu) for phase, host, gpu in rows(db, query)}


def test_a_training_step_with_clipping_and_an_all_reduce(warehouse):
    entries = [
        step(1, 100, 100),
        annotation(LOADER, 102, 8),
        annotation("Optimizer.zero_grad#SGD.zero_grad", 110, 3),
        # A frozen layer's ops have no number.
        *launch(114, 1),
        numbered("aten::mm", 120, 5, 7),
        *launch(121, 2),
        numbered("aten::sum", 130, 5, 8),
        annotation("backward", 138, 34),
        root(140, 5, 8),
        *launch(147, 4, tid=AUTOGRAD),
        root(150, 10, 7),
        *launch(151, 8, "ncclDevKernel_AllReduce", tid=AUTOGRAD),
        op("torch.distributed.ddp.reducer::copy_bucket_to_grad", 165, 5, tid=AUTOGRAD),
        *launch(166, 16, tid=AUTOGRAD),
        numbered("aten::linalg_vector_norm", 175, 3, 9),
        *launch(176, 32),
        annotation(UPDATE, 180, 10),
        *launch(181, 64),
    ]

    assert phases(warehouse(entries)) == {
        "data": (8, 0),
        "forward": (27, 3),
        "backward": (30, 20),
        "communication": (0, 8),
        "optimizer": (13, 64),
        "other": (22, 32),
    }


@pytest.mark.slow
@pytest.mark.parametrize("tid", [10, AUTOGRAD], ids=["on the CPU", "on its own thread"])
def test_accumulation_has_a_forward_pass_between_backward_ones(warehouse, tid):
    entries = [step(1, 100, 100), numbered("aten::mm", 105, 5, 1), root(120, 10, 1, tid)]
    entries += [numbered("aten::mm", 135, 5, 2), *launch(136, 3), root(150, 10, 2, tid)]

    assert phases(warehouse(entries)) == {"forward": (40, 3), "backward": (20, 0), "other": (40, 0)}


def test_an_op_that_made_no_node_is_not_forward(warehouse):
    entries = [step(1, 100, 100), numbered("aten::item", 101, 8, 1), annotation(LOADER, 110, 10)]
    entries += [numbered("aten::mm", 125, 5, 1), root(140, 60, 1)]

    assert phases(warehouse(entries))["forward"] == (20, 0)


def test_an_old_trace_has_neither_numbers_nor_an_engine(warehouse):
    entries = [step(1, 100, 100), op("aten::mm", 105, 5), *launch(106, 1)]
    entries += [op("AddBackward0", 120, 5, tid=AUTOGRAD), op("MmBackward", 140, 10, tid=AUTOGRAD)]
    entries += [op("aten::add", 130, 5, tid=AUTOGRAD), *launch(131, 2, tid=AUTOGRAD)]

    assert phases(warehouse([*entries, op(UPDATE, 150, 50)])) == {
        "forward": (20, 1),
        "backward": (30, 2),
        "optimizer": (50, 0),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("aten::gelu", {"recompute": (15, 1), "backward": (35, 2)}),
        # Only a pass with create_graph=True numbers such an op.
        ("aten::gelu_backward", {"backward": (50, 3)}),
    ],
)
def test_forward_ops_inside_a_root_are_recomputed(warehouse, last, expected):
    entries = [step(1, 100, 100), numbered("aten::mm", 105, 5, 1), root(150, 50, 1)]
    entries += [numbered("aten::mm", 155, 5, 0, tid=AUTOGRAD), *launch(156, 1, tid=AUTOGRAD)]
    entries += [numbered(last, 165, 5, 1, tid=AUTOGRAD), *launch(180, 2, tid=AUTOGRAD)]

    assert phases(warehouse(entries)) == {"forward": (50, 0)} | expected


@pytest.mark.slow
def test_a_host_collective_counts_where_no_marked_work_hides_it(warehouse):
    entries = [step(1, 100, 100), root(120, 20, 1, tid=10), annotation(UPDATE, 180, 20)]

    db = warehouse([*entries, annotation("gloo:all_reduce", 130, 50, tid=12)])

    assert phases(db)["communication"] == (40, 0)
    assert phases(db)["backward"] == (20, 0)


def test_a_loader_on_another_thread_takes_no_wall_time(warehouse):
    db = warehouse([step(1, 100, 100), annotation(LOADER, 110, 50, tid=12), *launch(120, 5)])

    assert phases(db) == {"forward": (100, 5)}


def test_a_server_is_forward_throughout_and_owns_what_follows_its_mark(warehouse):
    marks = [annotation("execute_context_0(0)_generation_4(4)", ts, 50) for ts in (100, 200)]

    db = warehouse([*marks, *launch(110, 1), *launch(170, 2), *launch(210, 4)])

    assert rows(db, "SELECT step, phase, host_ns, gpu_ns FROM phase_breakdown ORDER BY step") == [
        (0, "forward", 50_000, 3000),
        (1, "forward", 50_000, 4000),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sign", [[annotation(UPDATE, 190, 10)], launch(120, 0, "layer_norm_backward_kernel")]
)
def test_training_with_no_backward_pass_on_the_host_is_not_called_forward(warehouse, sign):
    found = phases(warehouse([step(1, 100, 100), *launch(110, 5), *sign]))

    assert "forward" not in found
    assert found["other"][1] == 5


def xla_phases(tmp_path, stats, mark="loop"):
    """Kernels take 1, 2, 4 and so on microseconds."""
    us = 1_000_000
    ids = [{"correlation_id": n + 1, "kernel_details": "regs:8"} for n in range(len(stats))]
    host = [(mark, 0, 100 * us, {"step_num": 1})]
    host += [("cuLaunchKernel", (n + 1) * us, 1000, own) for n, own in enumerate(ids)]
    work = [("fusion", (n + 1) * 50 * us, 2**n * us, own | stats[n]) for n, own in enumerate(ids)]
    planes = [
        plane("/device:GPU:0", [(14, "Stream #14(Compute)", work)]),
        plane("/host:CPU", [(1, "python", host)]),
        PLANES[-1],
    ]
    return phases(tracewh.ingest(write(tmp_path / "h.xplane.pb", planes), tmp_path / "wh"))


def test_jax_tells_phases_by_the_names_of_ops(tmp_path):
    scopes = [
        "jvp(mlp)/transpose",
        "transpose(jvp(mlp))/checkpoint/rematted_computation/dot_general",
        "transpose(jvp(mlp))/dot_general",
        "sub",
    ]

    assert xla_phases(tmp_path, [{"name": f"jit(f)/{scope}"} for scope in scopes]) == {
        "forward": (0, 1),
        "recompute": (0, 2),
        "backward": (0, 4),
        "other": (100, 8),
    }


def test_tensorflow_marks_its_gradients_and_updates(tmp_path):
    names = [
        "model/dense/MatMul:MatMul",
        "gradient_tape/model/dense/MatMul:MatMul",
        "clip_by_global_norm/mul:Mul",
        "Adam/update/ResourceApplyAdam:ResourceApplyAdam",
    ]

    assert xla_phases(tmp_path, [{"tf_op": name} for name in names]) == {
        "forward": (0, 1),
        "backward": (0, 2),
        "other": (100, 4),
        "optimizer": (0, 8),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "mark", "phase"),
    [
        ("jit(predict)/dot_general", "loop", "forward"),
        ("jit(train_step)/jit(main)", "loop", "other"),
        ("jit(f)/dot_general", "train", "other"),
        (None, "loop", "other"),
    ],
)
def test_xla_is_forward_only_where_it_cannot_be_training(tmp_path, name, mark, phase):
    stats = [{"hlo_module": "jit_f", "hlo_op": "copy"}, {"name": name} if name else {}]

    assert xla_phases(tmp_path, stats, mark) == {phase: (100, 3)}


@pytest.mark.slow
@pytest.mark.parametrize("path", ["transformer", "ddp_straggler", "balanced"])
def test_phases_sum_to_the_step(example, path):
    db = example(path)
    parts = "SELECT rank, step, sum(host_ns), sum(gpu_ns) FROM phase_breakdown GROUP BY ALL"
    wholes = """
        SELECT rank, step, any_value(steps.dur_ns), coalesce(sum(work.dur_ns), 0)
        FROM steps LEFT JOIN gpu_events AS work USING (rank, step) GROUP BY ALL"""

    assert sorted(rows(db, parts)) == sorted(rows(db, wholes)) != []


@pytest.mark.parametrize("reentrant", [True, False])
def test_live_checkpointing_adds_a_phase_and_no_model_flops(torch, tmp_path, reentrant):
    from torch.utils.checkpoint import checkpoint

    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.Linear(8, 8))
    batch = torch.randn(4, 8, requires_grad=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    runs = {"plain": model, "again": lambda x: checkpoint(model, x, use_reentrant=reentrant)}
    for run, forward in runs.items():
        schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=1)
        with torch.profiler.profile(schedule=schedule, record_shapes=True) as profiler:
            for _ in range(2):
                forward(batch).sum().backward()
                optimizer.step()
                profiler.step()
        profiler.export_chrome_trace(str(tmp_path / f"{run}.json"))
        db = tracewh.ingest(tmp_path / f"{run}.json", tmp_path / "wh", run=run)

    assert value(db, "SELECT run FROM phase_breakdown WHERE phase = 'recompute'") == "again"
    [(again,), (plain,)] = rows(db, "SELECT flops FROM efficiency ORDER BY run")
    assert again == plain > 0


JAX_JOB = """
import sys, jax, jax.numpy as jnp
def loss(w, x):
    return jnp.tanh(jnp.tanh(x @ w) @ w).sum()
programs = {"learn": jax.jit(jax.grad(loss)), "infer": jax.jit(loss)}
w = jnp.ones((256, 256))
for name, program in programs.items():
    program(w, w).block_until_ready()
    with jax.profiler.trace(f"{sys.argv[1]}/{name}"):
        with jax.profiler.StepTraceAnnotation("loop", step_num=0):
            program(w, w).block_until_ready()
"""


def test_live_jax_on_a_cpu_has_phases_on_the_host(needs, tmp_path):
    needs("jax")
    subprocess.run([sys.executable, "-c", JAX_JOB, tmp_path], check=True)

    found = {
        name: set(phases(tracewh.ingest(tmp_path / name, tmp_path / f"wh_{name}")))
        for name in ("learn", "infer")
    }

    assert found == {"learn": {"forward", "backward", "other"}, "infer": {"forward"}}


def test_what_is_set_aside_before_the_model_is_not_forward(warehouse):
    forward = {"Sequence number": 1, "Fwd thread id": 0}
    backward = "autograd::engine::evaluate_function: MmBackward0"
    entries = [
        step(1, 100, 1000),
        annotation("logging", 110, 690),
        op("aten::mm", 850, 50, **forward),
    ]

    db = warehouse([*entries, op(backward, 1000, 100, **forward | {"Fwd thread id": 1})])

    found = dict(rows(db, "SELECT phase, host_ns // 1000 FROM phase_breakdown"))
    assert found == {"other": 700, "forward": 200, "backward": 100}
