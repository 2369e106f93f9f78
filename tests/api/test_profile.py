"""tracewh.profile, with the real PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest

import tracewh
from tracewh import profile


def record(torch, root, steps=3, **options):
    with profile(root, **options) as p:
        for _ in range(steps):
            torch.ones(8, 8) @ torch.ones(8, 8)
            p.step()
    return p


def steps_of(p):
    query = "SELECT marks_step FROM events WHERE run = ? AND marks_step IS NOT NULL ORDER BY 1"
    return p.warehouse.sql(query, [p.run])["marks_step"].to_pylist()


def test_every_step_is_recorded_and_later_profiles_get_their_own_runs(torch, tmp_path):
    first = record(torch, tmp_path / "w")
    second = record(torch, tmp_path / "w", 6, wait=1, warmup=1, active=2, trace_dir=tmp_path / "t")
    assert (first.run, steps_of(first)) == ("profile", [0, 1, 2])
    assert (second.run, steps_of(second)) == ("profile.2", [2, 3])
    assert len(list((tmp_path / "t").iterdir())) == 1
    for source in ("frames", "events WHERE input_dims IS NOT NULL", "events WHERE kind = 'memory'"):
        assert first.warehouse.sql(f"FROM {source}").num_rows


def test_an_exception_goes_on_and_the_steps_before_it_are_kept(torch, tmp_path):
    with pytest.raises(ZeroDivisionError), profile(tmp_path / "w") as p:
        p.step()
        raise ZeroDivisionError
    assert steps_of(p) == [0]


def test_a_failed_ingest_keeps_the_trace(torch, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(tracewh.TracewhError, match="is kept") as caught, profile(tmp_path / "w"):
        (tmp_path / "w").write_text("not a folder")
    assert Path(str(caught.value).split()[-1]).stat().st_size


def test_a_block_that_ends_in_warmup_says_so(torch, tmp_path):
    with pytest.raises(tracewh.TracewhError, match="Nothing was recorded"):
        record(torch, tmp_path / "w", 2, wait=1, warmup=1)


def test_without_torch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(tracewh.TracewhError, match="pip install torch"):
        profile(tmp_path)


JOB = """
import sys, torch, torch.distributed as dist
from tracewh import profile
folder, rank = sys.argv[1:]
dist.init_process_group("gloo", f"file://{folder}/store", rank=int(rank), world_size=2)
with profile(f"{folder}/w") as p:
    dist.all_reduce(torch.ones(4))
    p.step()
dist.destroy_process_group()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_ranks_join_one_run_and_not_an_earlier_one(torch, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    earlier = record(torch, tmp_path / "w")
    jobs = [subprocess.Popen([sys.executable, "-c", JOB, tmp_path, rank]) for rank in "01"]
    try:
        assert [job.wait(120) for job in jobs] == [0, 0]
    finally:
        for job in jobs:
            job.kill()
    held = earlier.warehouse.sql("SELECT run, rank FROM ranks ORDER BY ALL").to_pydict()
    assert held == {"run": ["profile", "profile.2", "profile.2"], "rank": [0, 0, 1]}
