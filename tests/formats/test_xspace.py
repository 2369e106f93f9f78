import gzip
import json

import pytest

import tracewh
from tests.traces import rows, value
from tracewh.formats.xspace.schema import XLine, XSpace

START_NS = 1_771_595_639_214_724_894


def plane(name, lines, **stats):
    """Each line is (id, name, events), and each event (name, offset_ps, duration_ps, stats)."""
    ids = {}

    def number(text):
        return ids.setdefault(text, len(ids) + 1)

    def encoded(values):
        return [
            {"metadata_id": number(key)}
            | ({"str_value": v.encode()} if isinstance(v, str) else {"int64_value": v})
            for key, v in values.items()
        ]

    def line(line_id, line_name, events):
        listed = [
            {"metadata_id": number(n), "offset_ps": at, "duration_ps": dur, "stats": encoded(own)}
            for n, at, dur, own in events
        ]
        return XLine(id=line_id, name=line_name.encode(), events=listed).SerializeToString()

    built = {
        "name": name.encode(),
        "lines": [line(*each) for each in lines],
        "stats": encoded(stats),
    }
    names = [{"key": key, "value": {"name": text.encode()}} for text, key in ids.items()]
    return built | {"event_metadata": names, "stat_metadata": names}


HOST = [
    ("train", 0, 900_000, {"step_num": 7}),
    ("$model.py:3 loss", 1_000, 500_000, {}),
    ("cuLaunchKernel", 1_900, 200, {"correlation_id": 5, "kernel_details": "regs:8"}),
]
STREAM = [
    ("fusion", 10_000, 30_000, {"correlation_id": 5, "kernel_details": "regs:8"}),
    ("MemcpyH2D", 50_000, 2_000, {"memcpy_details": "kind_src:pinned size:4096"}),
    ("Memset", 60_000, 1_000, {"Memset_details": "num_bytes:8"}),
]
PLANES = [
    plane(
        "/device:GPU:3", [(14, "Stream #14(Compute)", STREAM), (-559038737, "XLA Ops", STREAM[:1])]
    ),
    plane("/host:CPU", [(-(2**62), "python", HOST)]),
    plane("Task Environment", [], profile_start_time=START_NS),
]


def write(path, planes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(XSpace(planes=planes, hostnames=[b"host0"]).SerializeToString())
    return path


@pytest.mark.slow
def test_a_gpu_profile_fills_the_same_views(tmp_path):
    db = tracewh.ingest(write(tmp_path / "no_suffix", PLANES), tmp_path / "wh")

    query = (
        f"SELECT kind, device, ts_ns - {START_NS}, dur_ns, launch_id, step, bytes FROM gpu_events"
    )
    assert sorted(rows(db, query)) == [
        ("kernel", 3, 10, 30, 6, 7, None),
        ("memcpy", 3, 50, 2, None, None, 4096),
        ("memset", 3, 60, 1, None, None, 8),
    ]
    assert rows(db, "SELECT path, dur_ns FROM op_tree WHERE depth = 1") == [
        ("train > cuLaunchKernel", 1)
    ]
    assert rows(db, "SELECT name FROM frames") == [("$model.py:3 loss",)]
    assert value(db, "SELECT direction FROM memory_bandwidth WHERE bytes = 4096") == "HtoD"
    assert value(db, "SELECT host FROM ranks") == "host0"
    for annotation in ("train", "ProfilerStep#7"):
        assert db.critical_path(annotation=annotation).window_ns == 900


def test_nested_tpu_ops_count_once(tmp_path):
    ops = [
        ("copy-done", 0, 10_000, {}),
        ("fusion.1", 2_000, 3_000, {}),
        ("all-reduce.2", 20_000, 5_000, {}),
    ]
    lines = [(1, "XLA Ops", ops), (2, "XLA Modules", [("jit_f", 0, 30_000, {})])]
    planes = [plane("/device:TPU:0", lines), plane("/device:TPU:0 SparseCore 1", lines), PLANES[-1]]

    db = tracewh.ingest(write(tmp_path / "h.xplane.pb", planes), tmp_path / "wh")

    query = "SELECT compute_ns, exposed_communication_ns, exposed_memory_ns, idle_ns"
    assert rows(db, f"{query} FROM temporal_breakdown") == [(3, 5, 7, 10)]


def test_a_tpu_op_that_encloses_others_is_no_work(tmp_path):
    def op(name, start, dur, category):
        return name, start * 1000, dur * 1000, {"hlo_category": category}

    ops = [
        op("fusion.1", 10, 20, "convolution fusion"),
        op("while.3", 0, 100, "while"),
        op("cond.2", 40, 30, "conditional"),
        op("fusion.2", 40, 30, "all-reduce fusion"),
        op("fusion.3", 100, 10, "megacore fusion"),
        op("fusion.4", 101, 8, "loop fusion"),
        op("call.5", 110, 7, "call"),
        op("splash_mha_fwd", 120, 6, "custom-call"),
        op("multiply_reduce_fusion", 130, 1, "output fusion"),
        op("copy.7", 140, 2, "data formatting"),
    ]
    other = [op("fusion.1", 111, 3, "loop fusion")]
    planes = [plane(f"/device:TPU:{n}", [(1, "XLA Ops", on)]) for n, on in enumerate([ops, other])]

    db = tracewh.ingest(write(tmp_path / "h.xplane.pb", [*planes, PLANES[-1]]), tmp_path / "wh")

    assert dict(rows(db, "SELECT category, total_ns FROM category_breakdown")) == {
        "gemm": 21,
        "communication": 30,
        "elementwise": 11,
        "other": 7,
        "attention": 6,
        "layout": 2,
    }
    assert value(db, "SELECT sum(exposed_communication_ns) FROM temporal_breakdown") == 30


def test_a_file_with_no_start_time_warns(tmp_path):
    db = tracewh.ingest(write(tmp_path / "h.xplane.pb", PLANES[:2]), tmp_path / "wh")

    assert value(db, "SELECT start_ns FROM ranks") == 0
    assert "names no start time" in value(db, "SELECT warnings[1] FROM ranks")


@pytest.mark.parametrize("keep", [1, 5, 40, -3])
def test_a_cut_file_is_refused(tmp_path, keep):
    path = write(tmp_path / "h.xplane.pb", PLANES)
    path.write_bytes(path.read_bytes()[:keep])

    with pytest.raises(tracewh.TracewhError, match=r"h\.xplane\.pb is an XSpace that is cut short"):
        tracewh.ingest(path, tmp_path / "wh")


def jax_json():
    def meta(kind, pid, name, **more):
        return {"ph": "M", "name": kind, "pid": pid, "args": {"name": name}} | more

    def span(pid, tid, name, **args):
        return {"ph": "X", "pid": pid, "tid": tid, "ts": 5.5, "dur": 2, "name": name, "args": args}

    entries = [
        meta("process_name", 4, "/device:GPU:3"),
        meta("thread_name", 4, "Stream #14(Compute)", tid=14),
        meta("thread_name", 4, "XLA Ops", tid=99),
        meta("process_name", 701, "/host:CPU"),
        span(701, 1, "train", step_num="7"),
        span(701, 1, "$model.py:3 loss"),
        span(701, 1, "cuLaunchKernel", correlation_id="5"),
        span(701, 2, "dot.1", hlo_op="dot.1"),
        span(4, 14, "fusion", correlation_id="5"),
        span(4, 99, "fusion"),
        {},
    ]
    return gzip.compress(json.dumps({"traceEvents": entries}).encode())


def test_the_json_that_jax_writes(tmp_path):
    (tmp_path / "h.trace.json.gz").write_bytes(jax_json())

    db = tracewh.ingest(tmp_path / "h.trace.json.gz", tmp_path / "wh")

    assert rows(db, "SELECT kind, device, launch_id, step FROM events WHERE ph = 'X'") == [
        ("annotation", None, None, 7),
        ("runtime", None, None, 7),
        ("op", None, None, 7),
        ("kernel", 3, 6, 7),
        ("gpu_annotation", 3, None, None),
    ]
    assert value(db, "SELECT count(*) FROM frames") == 1


def test_a_tpu_loop_in_json_counts_once(tmp_path):
    entries = [
        {"ph": "M", "name": "process_name", "pid": 3, "args": {"name": "/device:TPU:0"}},
        {"ph": "M", "name": "thread_name", "pid": 3, "tid": 1, "args": {"name": "XLA Ops"}},
        {"ph": "X", "pid": 3, "tid": 1, "ts": 5, "dur": 9, "name": "while.1"},
        {"ph": "X", "pid": 3, "tid": 1, "ts": 6, "dur": 2, "name": "fusion.2"}
        | {"args": {"hlo_category": "loop fusion"}},
    ]
    (tmp_path / "h.json").write_text(json.dumps({"traceEvents": entries}))

    db = tracewh.ingest(tmp_path / "h.json", tmp_path / "wh")

    assert rows(db, "SELECT name, category FROM gpu_events") == [("fusion.2", "elementwise")]


def test_a_log_folder_gives_each_host_once(tmp_path):
    session = tmp_path / "logs/plugins/profile/2026_01_02_03_04_05"
    for number, host in enumerate(("b", "a")):
        skewed = plane("Task Environment", [], profile_start_time=START_NS + number * 10**10)
        write(session / f"{host}.xplane.pb", [*PLANES[:2], skewed])
        (session / f"{host}.trace.json.gz").write_bytes(jax_json())
    (tmp_path / "logs/events.out.tfevents.1.a.profile-empty").touch()

    db = tracewh.ingest(tmp_path / "logs", tmp_path / "wh")

    assert rows(db, "SELECT run, rank, parse_filename(source) FROM ranks ORDER BY rank") == [
        (session.name, 0, "a.xplane.pb"),
        (session.name, 1, "b.xplane.pb"),
    ]


REAL = {
    "SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM frames)": [(3650,), (6024,)],
    "SELECT count(*) FROM frames": [(1353,), (2648,)],
    "SELECT count(*) FROM events WHERE kind IN ('op', 'annotation')": [(1828,), (3220,)],
    "SELECT count(*), sum(dur_ns), count(DISTINCT device) FROM gpu_events WHERE kind = 'kernel'": [
        (235, 28_137_077, 8),
        (25, 3_586_493, 1),
    ],
    "SELECT count(*), sum(dur_ns) FROM gpu_events WHERE kind = 'memcpy'": [
        (0, None),
        (53, 889_028),
    ],
    "SELECT count(DISTINCT launch_id), count(launch_id) FROM gpu_events": [(234, 235), (78, 78)],
    "SELECT count(*) FILTER (ph = 's'), count(*) FILTER (ph = 'f') FROM flows": [
        (160, 195),
        (470, 540),
    ],
    "SELECT min(ts_ns), max(ts_ns + dur_ns) FROM gpu_events WHERE kind = 'kernel'": [
        (1771595639216336256, 1771595639354807088),
        (1757516929745061511, 1757516929760822812),
    ],
}


@pytest.mark.parametrize(("place", "name"), list(enumerate(["conv", "legacy"])))
def test_real_profiles(reference, place, name):
    db = reference(f"traces/public/xplane_jax_{name}")

    assert {query: rows(db, query) for query in REAL} == {q: [r[place]] for q, r in REAL.items()}
    path = db.critical_path()
    assert sum(path.segments()["dur_ns"].to_pylist()) == path.window_ns


def test_odd_events_keep_their_place(tmp_path):
    stats = [{"metadata_id": 1, "double_value": 1e-5}, {"metadata_id": 2, "str_value": b"\x1f"}]
    events = [
        {"metadata_id": 9, "offset_ps": 5_000, "duration_ps": -2_000, "stats": stats},
        {"metadata_id": 9, "duration_ps": 7_000, "num_occurrences": 3},
    ]
    lines = [XLine(events=events), XLine(timestamp_ns=2**63 - 1, events=[{"offset_ps": 10**6}])]
    odd = {"name": b"/host:CPU", "lines": [line.SerializeToString() for line in lines]}

    db = tracewh.ingest(write(tmp_path / "h.xplane.pb", [odd, PLANES[-1]]), tmp_path / "wh")

    columns = f"name, cat, ts_ns - {START_NS}, dur_ns, args"
    assert rows(
        db, f"SELECT {columns} FROM events JOIN args USING (event_id) ORDER BY event_id"
    ) == [
        (None, "user_annotation", 5, 0, '{"1":0.00001,"2":"\\u001F"}'),
        (None, "total", None, 7, '{"num_occurrences":3}'),
        (None, "user_annotation", None, 0, "{}"),
    ]
    assert "1 negative duration" in value(db, "SELECT warnings[1] FROM ranks")


def test_a_file_with_no_events_is_refused(tmp_path):
    with pytest.raises(tracewh.TracewhError, match="has no events"):
        tracewh.ingest(write(tmp_path / "h.xplane.pb", PLANES[-1:]), tmp_path / "wh")
