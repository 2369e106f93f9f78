"""Both files that the installed JAX writes for one profile tell the same story."""

import subprocess
import sys

import pytest

import tracewh
from tests.output.reports import figures
from tests.traces import rows

JOB = """
import sys, jax
square = jax.jit(lambda x: x @ x)
x = square(jax.numpy.ones((64, 64)))
with jax.profiler.trace(sys.argv[1]):
    for number in range(3):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            square(x).block_until_ready()
"""


def test_the_xspace_and_the_json_agree(needs, tmp_path):
    needs("jax")
    subprocess.run([sys.executable, "-c", JOB, tmp_path / "logs"], check=True)
    [beside] = (tmp_path / "logs").rglob("*.trace.json.gz")

    xspace = tracewh.ingest(tmp_path / "logs", tmp_path / "xspace")
    json = tracewh.ingest(beside, tmp_path / "json")

    assert rows(xspace, "SELECT source LIKE '%.xplane.pb' FROM ranks") == [(True,)]
    assert rows(xspace, "SELECT step FROM steps ORDER BY step") == [(0,), (1,), (2,)]
    for query in ("SELECT step, dur_ns FROM steps", "SELECT name FROM events WHERE kind = 'op'"):
        assert sorted(rows(json, query)) == sorted(rows(xspace, query)) != []
    xspace.report(tmp_path / "report.html")
    assert "train" in str(figures(tmp_path / "report.html")["ops"])


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ('jax.profiler.StepTraceAnnotation("train")', "train"),
        ("memoryview(b'')", "PjitFunction(<lambda>)"),
    ],
    ids=["no step_num", "no annotation"],
)
def test_steps_with_no_number_are_counted(needs, tmp_path, mark, name):
    needs("jax")
    job = JOB.replace('jax.profiler.StepTraceAnnotation("train", step_num=number)', mark)
    subprocess.run([sys.executable, "-c", job, tmp_path / "logs"], check=True)

    for place, file in enumerate(sorted((tmp_path / "logs").rglob("*.*.*"))):
        db = tracewh.ingest(file, tmp_path / f"warehouse{place}")
        found = rows(db, "SELECT step, source, name FROM steps ORDER BY step")
        # The JSON does not say which annotations are steps.
        expected = name if file.suffix == ".pb" else "PjitFunction(<lambda>)"
        assert found == [(number, "xla", expected) for number in range(3)]
    assert place == 1


AHEAD = """
import sys, jax
step = jax.jit(lambda x: jax.numpy.tanh(x @ x))
x = step(jax.numpy.ones((1024, 1024))).block_until_ready()
with jax.profiler.trace(sys.argv[1]):
    for _ in range(6):
        x = step(x)
    x.block_until_ready()
"""


def test_a_step_on_a_cpu_lasts_until_its_ops_are_done(needs, tmp_path):
    needs("jax")
    subprocess.run([sys.executable, "-c", AHEAD, tmp_path / "logs"], check=True)

    db = tracewh.ingest(tmp_path / "logs", tmp_path / "warehouse")

    ops = rows(
        db, "SELECT max(ts_ns + dur_ns) FROM events WHERE kind = 'op' GROUP BY step ORDER BY step"
    )
    finishes = (
        "SELECT min(ts_ns) OVER () + sum(period_ns) OVER (ORDER BY step) FROM steps ORDER BY step"
    )
    assert len(ops) == 6
    assert all(finish >= end for (finish,), (end,) in zip(rows(db, finishes), ops, strict=True))
