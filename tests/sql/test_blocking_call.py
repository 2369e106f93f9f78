import pytest

import tracewh
from tests.traces import call, kernel, op, rows

pytestmark = pytest.mark.slow

CAUSES = {
    "cudaDeviceSynchronize": "device",
    "cuCtxSynchronize": "device",
    "hipStreamSynchronize": "stream",
    "aclrtSynchronizeStream": "stream",
    "cudaEventSynchronize": "event",
    "zeCommandListHostSynchronize": "stream",
    "zeEventHostSynchronize": "event",
    "urQueueFinish": "stream",
    "otherSynchronize": "sync",
    "cudaMemcpy": "copy",
    "hipMemcpyWithStream": "copy",
    "cuMemcpyDtoH_v2": "copy",
    "cudaMemcpyAsync": "async_copy",
    "cudaFree": "free",
    "cudaFreeAsync": None,
    "cudaGraphLaunch": "launch",
    "cudaStreamWaitEvent": "stream_wait",
    "cudaEventQuery": "polls",
    "cudaMalloc": None,
}


def test_what_each_call_waits_for(warehouse):
    db = warehouse([op("mm", 1, 2)])

    found = db.sql("SELECT name, blocking_call(name) FROM unnest(?) AS t(name)", [list(CAUSES)])

    assert dict(zip(*found.to_pydict().values(), strict=True)) == CAUSES


def test_one_own_rule_teaches_the_path_the_findings_and_the_diff(warehouse):
    drain = {**call(20, 500, 9), "name": "myDrain"}
    work = [call(10, 2, 1), kernel("a", 15, 500, 1), drain, call(900, 2, 2), kernel("b", 905, 5, 2)]
    db = warehouse([op("step", 5, 1000), *work])

    def seen(db):
        bounds = db.critical_path().summary().to_pylist()
        return (
            next(row["dur_ns"] for row in bounds if row["bound_by"] == "gpu_compute_bound"),
            ("host_sync",) in rows(db, "SELECT finding FROM findings"),
            next(r["is_wait"] for r in db.diff("job", "job").to_pylist() if r["name"] == "myDrain"),
        )

    assert seen(db) == (0, False, False)
    (db.path / "sql").mkdir()
    rule = "CREATE MACRO blocking_call(name) AS if(name = 'myDrain', 'device', NULL)"
    (db.path / "sql/calls.sql").write_text(rule)
    assert seen(tracewh.open(db.path)) == (500_000, True, True)
