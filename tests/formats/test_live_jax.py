"""Both files that the installed JAX writes for one profile tell the same story."""

import subprocess
import sys

import tracewh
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
    assert "train" in (tmp_path / "report.html").read_text()
