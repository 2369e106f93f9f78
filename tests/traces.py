"""Small hand-made traces. Times are in microseconds, as in the files."""

import json

import duckdb

BASE_NS = 1_700_000_000 * 10**9
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
H100 = [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 85 * 10**9}]


def span(cat, name, ts, dur, pid=10, tid=10, **args):
    entry = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur}
    return entry | ({"args": args} if args else {})


def op(name, ts, dur, **more):
    return span("cpu_op", name, ts, dur, **more)


def annotation(name, ts, dur, **more):
    return span("user_annotation", name, ts, dur, **more)


def step(number, ts, dur):
    return annotation(f"ProfilerStep#{number}", ts, dur)


def frame(name, ts, dur, **more):
    return span("python_function", name, ts, dur, **more)


def call(ts, dur, correlation, name="cudaLaunchKernel", **more):
    return span("cuda_runtime", name, ts, dur, correlation=correlation, **more)


def kernel(name, ts, dur, correlation=0, stream=7, device=0, cat="kernel", **args):
    where = {"pid": device, "tid": stream, "device": device, "stream": stream}
    return span(cat, name, ts, dur, correlation=correlation, **where, **args)


def memcpy(ts, dur, correlation=0, name="Memcpy HtoD (Pinned -> Device)", **more):
    return kernel(name, ts, dur, correlation, cat="gpu_memcpy", **more)


def memory(ts, size, address=None, total=None, gpu=None, tid=10):
    args = {
        "Bytes": size,
        "Addr": address,
        "Total Allocated": total,
        "Device Type": int(gpu is not None),
        "Device Id": -1 if gpu is None else gpu,
    }
    entry = {"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 10, "tid": tid}
    return entry | {"ts": ts, "args": {key: it for key, it in args.items() if it is not None}}


def flow(ph, ts, id, pid=10, tid=10):
    return {"ph": ph, "cat": "ac2g", "name": "ac2g", "pid": pid, "tid": tid, "ts": ts, "id": id}


def write_trace(path, entries, rank=None, **header):
    header = {"baseTimeNanoseconds": BASE_NS} | header
    if rank is not None:
        header["distributedInfo"] = {"rank": rank}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(header | {"traceEvents": list(entries)}, indent=1))
    return path


def rows(warehouse, query, params=None):
    table = warehouse.sql(query, params)
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def value(warehouse, query, params=None):
    [(only,)] = rows(warehouse, query, params)
    return only


def in_shell(warehouse, query):
    """Return the rows that DuckDB alone gives, through the warehouse's catalog."""
    with duckdb.connect(warehouse.path / "catalog.duckdb", read_only=True) as shell:
        return shell.sql(query).fetchall()
