"""XLA's work under the names that JAX and TensorFlow gave it."""

import subprocess
import sys

import pytest

import tracewh
from tests.formats.test_xspace import PLANES, plane, write
from tests.traces import rows, value
from tracewh.loading.xla_ops import parse

JOB = """
import sys, jax
def loss(w, x):
    with jax.named_scope("encoder"):
        return jax.numpy.tanh(jax.numpy.tanh(x @ w) @ w).sum()
step = jax.jit(jax.grad(loss))
w, x = jax.numpy.ones((64, 64)), jax.numpy.ones((32, 64))
step(w, x).block_until_ready()
with jax.profiler.trace(sys.argv[1]):
    step(w, x).block_until_ready()
"""
CONTEXT = "SELECT op, module, phase FROM kernel_context ORDER BY event_id"


@pytest.fixture
def on_gpu(tmp_path):
    """Ingests a kernel of 10 ns for each set of stats, and their launches."""

    def ingest(*stats):
        ids = [{"correlation_id": n + 1} for n in range(len(stats))]
        details = {"kernel_details": "regs:8"}
        kernels = [("k", n * 20_000, 10_000, s | ids[n] | details) for n, s in enumerate(stats)]
        launches = [("cuLaunchKernel", n * 20_000, 1_000, own) for n, own in enumerate(ids)]
        planes = [
            plane("/device:GPU:0", [(1, "Stream #1", kernels)]),
            plane("/host:CPU", [(2, "python", launches)]),
            PLANES[-1],
        ]
        return tracewh.ingest(write(tmp_path / "host.xplane.pb", planes), tmp_path / "wh")

    return ingest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jit(f)/jvp(vmap(a))/b/add", ("add", "jit(f)/a/b", "forward")),
        ("jit(f)/transpose(jvp())/transpose", ("transpose", "jit(f)", "backward")),
        ("jit(f)/transpose", ("transpose", "jit(f)", None)),
        (
            "jit(f)/transpose(jvp(a))/jvp(a)/checkpoint/rematted_computation/b/tanh",
            ("tanh", "jit(f)/a/b", "recompute"),
        ),
        ("jit(f)/jit(main)/reduce[axes=(0,) name=a/b]", ("reduce", "jit(f)", None)),
        ("MatMul:MatMul", ("MatMul", None, None)),
        ("MakeTensorFromProto", None),
    ],
)
def test_a_name_gives_op_module_and_phase(text, expected):
    assert parse(text) == expected


@pytest.mark.slow
def test_jax_kernels_have_their_primitive_and_scope(on_gpu):
    program = {"tf_op": "XlaModule:", "hlo_module": "jit_f", "program_id": 3}
    names = ["jit(f)/jvp(a)/dot_general", "jit(f)/transpose(jvp(a))/dot_general", "jit(f)/sub", "x"]

    db = on_gpu(*(program | {"name": name, "hlo_op": "copy.2"} for name in names))

    assert rows(db, CONTEXT) == [
        ("dot_general", "jit(f)/a", "forward"),
        ("dot_general", "jit(f)/a", "backward"),
        ("sub", "jit(f)", "other"),
        ("copy", "jit(f)", "other"),
    ]
    assert rows(db, "SELECT kind, name, calls, gpu_self_ns FROM op_breakdown ORDER BY name") == [
        ("device_op", "copy", 1, 10),
        ("runtime", "cuLaunchKernel", 4, 0),
        ("device_op", "dot_general", 2, 20),
        ("device_op", "sub", 1, 10),
    ]
    assert (
        value(db, "SELECT sum(gpu_self_ns) FROM module_breakdown WHERE module = 'jit(f)/a'") == 20
    )


def test_tensorflow_kernels_have_their_type_and_scope(on_gpu):
    names = ["net/dense/MatMul:MatMul", "gradient_tape/net/dense/MatMul_1:MatMul", "Adam/add:AddV2"]

    db = on_gpu(*({"level 0": name} for name in names))

    assert rows(db, CONTEXT) == [
        ("MatMul", "net/dense", "forward"),
        ("MatMul", "net/dense", "backward"),
        ("AddV2", "Adam", "other"),
    ]


def test_jax_on_a_cpu_has_its_names_from_the_program(needs, tmp_path):
    needs("jax")
    subprocess.run([sys.executable, "-c", JOB, tmp_path / "logs"], check=True)

    db = tracewh.ingest(tmp_path / "logs", tmp_path / "wh")

    phases = "SELECT phase FROM module_breakdown WHERE module = 'jit(loss)/encoder' ORDER BY phase"
    assert rows(db, phases) == [("backward",), ("forward",)]
    assert value(db, "SELECT calls FROM op_breakdown WHERE name = 'dot_general'") == 5


@pytest.mark.parametrize(
    ("trace", "op", "module"),
    [
        ("xplane_jax_conv", "conv_general_dilated", "jit(forward_3d_conv)"),
        ("xplane_jax_legacy", "conv_general_dilated", "jit(forward_3d_conv)"),
        ("tpu_inference", "add", "jit(f)"),
        (
            "tf_gpu_worker",
            "Cast",
            "replica_4/bert_span_labeler/bert_encoder_1/word_embeddings/GatherV2",
        ),
    ],
)
def test_real_profiles_have_their_names(reference, trace, op, module):
    db = reference(f"traces/public/{trace}")

    assert (op, module) in rows(db, "SELECT DISTINCT op, module FROM kernel_context")
    total = value(db, "SELECT sum(dur_ns) FROM gpu_events")
    for view in ("op_breakdown", "module_breakdown"):
        assert value(db, f"SELECT sum(gpu_self_ns) FROM {view}") == total
