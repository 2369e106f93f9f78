"""Sends and receives: their pairs, waits and clocks, and who is to blame."""

import pytest

import tracewh
from tests.traces import annotation, call, kernel, op, rows, step, write_trace

pytestmark = pytest.mark.slow

NCCL = "ncclDevKernel_Generic"


def meta(operation, peer=None, group="pp", size=3):
    args = {"Collective name": operation, "dtype": "Byte", "Group size": size}
    args |= {"In msg nelems": 9000, "Out msg nelems": 9000, "Process Group Name": group}
    return args | {"Dst Rank" if operation == "send" else "Src Rank": peer}


def single(start, end, *what, **more):
    args = meta(*what, **more) | ({} if more else {"Comms Id": start})
    return [call(start - 2, 1, start), kernel(NCCL, start, end - start, start, **args)]


def batch(start, end, *messages):
    ops = [
        op("record_param_comms", start - 9 + n, 1, **meta(*each)) for n, each in enumerate(messages)
    ]
    launch = [annotation("nccl:coalesced", start - 4, 3), call(start - 3, 1, start)]
    return [*ops, *launch, kernel(NCCL, start, end - start, start)]


def gloo(start, end, operation, peer):
    shapes = {"Input Dims": [[100]], "Input type": ["float"]}
    name = "c10d::send" if operation == "send" else "c10d::recv_"
    return [
        op(name, start - 2, 4, **{"Concrete Inputs": ["", "", str(peer), "0"]}),
        annotation(f"gloo:{operation}", start, end - start, **shapes),
    ]


def later(entries, by):
    return [entry | {"ts": entry["ts"] + by} for entry in entries]


def stepped(entries):
    def nth(n, entry):
        args = dict(entry["args"])
        if "correlation" in args:
            args["correlation"] += 10_000 * n
        return entry | {"ts": entry["ts"] + 10_000 * n, "args": args}

    return [
        entry
        for n in range(4)
        for entry in (step(n, 10_000 * n + 1, 9999), *(nth(n, each) for each in entries))
    ]


def fan(skew, *shared):
    """The middle rank's batch finds one peer waiting, and waits for the other."""
    return [
        [*batch(100, 1050, ("send", 1)), *shared],
        later([*batch(1000, 3050, ("recv", 0), ("send", 2)), *shared], skew),
        later([*batch(3000, 3050, ("recv", 1)), *shared], -skew // 1000),
    ]


def pipeline(first_rank, delay):
    """Two stages, each of which then reduces with its like in another pipeline."""
    first = single(1000 + delay, 1050 + delay, "send", first_rank + 1)
    first += single(1100 + delay, 4200, "allreduce", group="dp0", size=2)
    second = single(100, 1050 + delay, "recv", first_rank)
    second += single(2000 + delay, 5100, "allreduce", group="dp1", size=2)
    return [stepped(first), stepped(second)]


RUNS = {
    "early": [
        single(100, 110, "send", 1) + single(2000, 2010, "send", 1),
        single(500, 550, "recv", 0) + single(1000, 2010, "recv", 0),
    ],
    "skewed": [single(900, 950, "send", 1), later(single(100, 950, "recv", 0), 70_000)],
    "apart": [[op("idle", 10, 5)], single(900, 950, "send", 2), single(600, 1450, "recv", 1)],
    "uneven": [
        single(100, 110, "send", 1) + single(200, 210, "send", 1),
        single(190, 210, "recv", 0),
    ],
    "fan": fan(0),
    "fan_skewed": fan(50_000, *single(4000, 4100, "allreduce")),
    "fan_lost": fan(50_000)[:2],
    "pipelines": pipeline(0, 0) + pipeline(2, 3000),
    "gloo": [
        [op("work", 10, 880), *gloo(900, 950, "send", 2)],
        [op("idle", 10, 5)],
        [*gloo(100, 950, "recv", 0), op("rest", 960, 40)],
    ],
    "gather": [single(100, 109, "gather") + single(200, 209, "scatter")],
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfers")
    for run, ranks in RUNS.items():
        for rank, entries in enumerate(ranks):
            info = {"rank": rank, "pg_config": [{"ranks": list(range(len(ranks)))}]}
            write_trace(folder / "in" / run / f"{rank}.json", entries, distributedInfo=info)
    return tracewh.ingest(folder / "in", folder / "warehouse")


def test_pairs_and_their_waits(db):
    query = """SELECT run, list([collective_id, wait_ns // 1000] ORDER BY rank, ts_ns)
        FROM collectives WHERE regexp_matches(operation, 'send|recv') AND run <> 'pipelines'
        GROUP BY run"""

    assert dict(rows(db, query)) == {
        "early": [[0, 0], [1, 0], [0, 0], [1, 1000]],
        "skewed": [[0, 0], [0, 800]],
        "apart": [[0, 0], [0, 800]],
        "uneven": [[None, None]] * 3,
        "fan": [[0, 900], [0, 2000], [0, 0]],
        "fan_skewed": [[1, 900], [1, 2000], [1, 0]],
        "fan_lost": [[0, None], [0, None]],
        "gloo": [[0, 0], [0, 800]],
    }


def test_only_pairs_that_waited_tell_the_clocks(db):
    query = "SELECT run, rank, offset_ns, shift_ns FROM clock_offsets"

    assert set(rows(db, query)) > {
        ("early", 1, 0, 0),
        ("skewed", 1, 70_000_000, 70_000_000),
        ("fan", 1, None, 0),
        ("apart", 2, None, 500_000),
    }


def test_gather_and_scatter_move_all_parts_but_the_roots(db):
    query = (
        "SELECT run, bytes, bus_gb_per_s FROM collectives WHERE operation IN ('gather', 'scatter')"
    )

    assert rows(db, query) == [("gather", 27_000, 2)] * 2


def test_a_stage_that_waits_for_a_slow_one_is_not_blamed(db):
    query = "SELECT verdict, message FROM stragglers WHERE run = 'pipelines' ORDER BY rank"

    verdicts, messages = zip(*rows(db, query), strict=True)

    assert verdicts == ("on_time", "on_time", "straggler", "held_up")
    assert messages[3] == "It is late only because it waits for rank 2."


def test_the_path_crosses_from_a_receive_to_its_sender(db):
    path = db.critical_path(run="gloo", rank="all")

    assert path.window_ns - path.what_if({"work": 0.5}).window_ns == 440_000
