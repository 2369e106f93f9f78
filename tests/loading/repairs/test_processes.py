"""Several processes in one file."""

import pytest

from tests.traces import annotation, call, kernel, op, rows

FLAGS = "SELECT severity, events FROM _merged_processes"


def process(n, device, mark="ProfilerStep#{}"):
    """Two steps, 30 µs behind the process before. Process 1 has a kernel from before them."""
    host = {"pid": 100 + n, "tid": 100 + n}
    entries = []
    for number, at in enumerate((10 + 30 * n, 110 + 30 * n)):
        entries += [
            annotation(mark.format(number), at, 100, **host),
            call(at + 80, 2, number + 2, **host),
            kernel(str(100 + n), at + 85, 5, number + 2, device=device),
        ]
    return entries + (
        [kernel("earlier", 20, 5, 1, device=device)] if n else [call(11, 1, 1, **host)]
    )


def labelled(n):
    return [entry | {"pid": f"[TP0{n}] {entry['pid']}"} for entry in process(n, 0)]


def in_time(entries):
    return sorted(entries, key=lambda entry: entry["ts"])


@pytest.mark.slow
def test_work_keeps_to_its_own_process_however_the_files_were_merged(warehouse):
    engine = "step[DECODE bs={}]"
    db = warehouse(
        in_time(labelled(0) + labelled(1)),
        process(0, 0) + process(1, 0),
        in_time(process(0, 0) + process(1, 1)),
        process(0, 0, engine) + process(1, 1, engine),
    )

    links = """SELECT k.name, c.tid, count(*) FROM _device_events AS k LEFT JOIN events AS c
        ON (c.rank, c.event_id) = (k.rank, k.launch_id) GROUP BY ALL ORDER BY ALL"""
    assert rows(db, links) == [("100", "100", 8), ("101", "101", 8), ("earlier", None, 4)]
    steps = "SELECT DISTINCT step, gpu_events FROM steps WHERE rank < 3 ORDER BY ALL"
    assert rows(db, steps) == [(0, 2), (1, 2)]
    assert rows(db, "SELECT count(*) FROM _step_marks WHERE rank = 3") == [(2,)]
    assert rows(db, f"{FLAGS} ORDER BY rank") == [("error", 2)] * 2 + [("warning", 2)] * 2


def test_two_gpus_and_a_loaders_worker_are_one_process(warehouse):
    others = [call(50, 1, 9), kernel("k", 60, 1, 9, device=1), op("aten::stack", 5, 9, pid=11)]
    entries = [call(1, 1, 8), kernel("k", 9, 1, 8), call(6, 1, 7, "cudaHostAlloc", pid=11)]

    db = warehouse(entries + others)

    assert rows(db, FLAGS) == []
    assert rows(db, "SELECT count(launch_id) FROM events") == [(2,)]
