"""One job is the same job under any profiler, and real files give their known figures."""

import gzip
import json
import pickle
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

import tracewh
from tests.cli_support import cli, output
from tests.folders import SHARED
from tests.formats.nsight_files import Export
from tests.formats.rocprof_files import Recording
from tests.traces import kernel, rows, write_trace
from tracewh.analysis.diff.spelling import without_spelling
from tracewh.query.library import Library

KNOWN_FILE = SHARED / "traces/other/expected.json"
KNOWN = json.loads(KNOWN_FILE.read_text()) if KNOWN_FILE.exists() else {"absent": {"path": ""}}


def spans(file):
    for entry in json.loads(gzip.decompress(file.read_bytes()), parse_float=str)["traceEvents"]:
        if entry["ph"] == "X":
            start, dur = (_ns(entry[key]) for key in ("ts", "dur"))
            yield entry, entry.get("args", {}), start, start + dur


def _ns(micros):
    whole, _, part = str(micros).partition(".")
    return int(whole + part.ljust(3, "0"))


def as_nsight(files, folder):
    export = Export()
    for rank, file in enumerate(files):
        export.gpu(rank)
        job = export.process(100 + rank, rank)
        for entry, args, *times in spans(file):
            ids = args.get("correlation"), args.get("stream")
            if entry["cat"] in ("cpu_op", "user_annotation"):
                job.range(f"{entry['name']}, op_id = 1", *times, tid=entry["tid"])
            elif entry["cat"] in ("cuda_runtime", "cuda_driver"):
                job.call(*times, ids[0], f"{entry['name']}_v3020", tid=entry["tid"])
            elif entry["cat"] == "kernel":
                job.kernel(entry["name"], *times, ids[0], stream=ids[1])
            elif entry["cat"] == "gpu_memcpy":
                job.on_device("MEMCPY", *times, *ids, copyKind=1, srcKind=1, dstKind=2)
    return export.write(folder / "job.sqlite")


def as_rocprof(files, folder):
    for rank, file in enumerate(files):
        job = Recording(100 + rank, rank)
        for n, (entry, args, *times) in enumerate(spans(file)):
            name, correlation = entry["name"], args.get("correlation")
            if entry["cat"] in ("cpu_op", "user_annotation"):
                job.marker(f"{name}, op_id = 1", *times, 10**9 + n, tid=entry["tid"])
            elif entry["cat"] in ("cuda_runtime", "cuda_driver"):
                job.call(name.replace("cuda", "hip"), *times, correlation, tid=entry["tid"])
            elif entry["cat"] in ("kernel", "gpu_memcpy"):
                name = name if entry["cat"] == "kernel" else "__amd_rocclr_copyBuffer"
                job.kernel(name, *times, correlation, stream=args["stream"])
        job.as_csv(folder, f"rank{rank}")
    return folder


@pytest.fixture(scope="module", params=[as_nsight, as_rocprof])
def both(request, examples, tmp_path_factory):
    folder, files = (
        tmp_path_factory.mktemp("both"),
        sorted(examples.glob("slow_kernel_skewed/*.gz")),
    )
    tracewh.ingest(files, folder / "wh", run="pytorch")
    return tracewh.ingest(request.param(files, folder / "in"), folder / "wh", run="other")


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        "rank, compute_ns, exposed_communication_ns, idle_ns FROM temporal_breakdown",
        "rank, step, period_ns FROM steps",
        "rank, verdict, delay_ns FROM stragglers",
    ],
)
def test_a_job_has_the_same_figures(both, query):
    ours, theirs = (
        rows(both, f"SELECT {query} WHERE run = '{run}' ORDER BY ALL")
        for run in ("other", "pytorch")
    )
    assert ours == theirs != []


@pytest.mark.slow
def test_a_job_has_the_same_diagnosis(both):
    ours, theirs = (both.analyze(run).to_dict() for run in ("other", "pytorch"))

    assert (ours["step_ns"], ours["bound_by"]) == (theirs["step_ns"], "compute")
    assert ours["fixes"][0]["finding"] == "straggler"
    assert ours["fixes"][0]["gain_ns"] == pytest.approx(theirs["fixes"][0]["gain_ns"], rel=0.05)


@pytest.mark.slow
def test_a_diff_across_profilers_finds_the_same_kernels(both, caplog):
    found = both.diff("pytorch", "other").to_pylist()

    assert {row["delta_ns"] for row in found if row["kind"] in ("kernel", "step")} == {0}
    assert {row["side"] for row in found if row["kind"] != "step"} == {"device"}
    assert "Different profilers" in caplog.text


@pytest.mark.slow
def test_the_report_and_the_export_work_and_advice_fits_the_profiler(both, tmp_path):
    chosen = "--run", "other", "-w", both.path
    output("report", "other", "-o", tmp_path / "report.html", "-w", both.path)
    output("export", "--rank", "1", "-o", tmp_path / "out.json", *chosen)

    again = tracewh.ingest(tmp_path / "out.json", tmp_path / "wh")

    query = "SELECT compute_ns, idle_ns FROM temporal_breakdown WHERE rank = 1 AND run <> 'pytorch'"
    assert rows(again, query) == rows(both, query)
    assert "ProfilerActivity" not in (tmp_path / "report.html").read_text()
    assert "emit_nvtx(record_shapes=True)" in cli("show", "shape_breakdown", *chosen).stderr


@pytest.mark.parametrize("case", KNOWN.values(), ids=KNOWN)
def test_a_real_file_has_its_known_figures(reference, case):
    db = reference(f"traces/other/{case['path']}")

    for check in case["checks"]:
        assert rows(db, check["sql"]) == list(map(tuple, check["rows"])), check["sql"]


@pytest.mark.parametrize("path", ["nsys_2gpu_nccl/mfu_2gpu_before.sqlite", "rocprof_csv_markers"])
def test_every_view_answers_on_a_real_file(reference, path):
    db = reference(f"traces/other/{path}")

    views = [e.name for e in Library().describe() if e.kind == "view" and e.name[0] != "_"]
    assert {view for view in views if db.view(view).num_rows} >= {"temporal_breakdown", "gpu_gaps"}


def test_real_diagnoses_claim_only_what_the_files_show(reference):
    def found(path):
        return reference(f"traces/other/{path}").analyze().to_dict()

    steps, cut = found("nsys_nvtx_steps/result.sqlite"), found(KNOWN["nsys_2gpu_nccl"]["path"])
    assert (steps["workload"], steps["bound_by"]) == ("training", "compute")
    assert steps["step_ns"] == pytest.approx(223e6, rel=0.01)
    assert (cut["workload"], cut["bound_by"]) == ("unknown", "compute")
    assert cut["fixes"][0]["finding"] == steps["fixes"][0]["finding"] == "unfused_elementwise"
    two = reference(f"traces/other/{KNOWN['nsys_2gpu_nccl']['path']}")
    assert rows(two, "SELECT count(wait_ns) FROM collectives") == [(64,)]
    assert found("rocprof_json/908_results.json.gz")["bound_by"] == "unknown"


def test_nsight_and_the_gnu_demangler_spell_the_same_kernels(shared, tmp_path):
    query = """SELECT DISTINCT a.value, b.value FROM CUPTI_ACTIVITY_KIND_KERNEL
        JOIN StringIds a ON a.id = mangledName JOIN StringIds b ON b.id = demangledName"""
    pairs = []
    for file in shared.glob("traces/other/nsys_*/*.sqlite"):
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as raw:
            pairs += raw.execute(query).fetchall()
    if not shutil.which("c++filt"):
        pytest.skip("needs c++filt, which comes with a compiler")
    mangled, nsights = zip(*pairs, strict=True)
    gnus = subprocess.check_output(["c++filt", *mangled], text=True).splitlines()

    assert len(pairs) > 50
    assert list(map(without_spelling, gnus)) == list(map(without_spelling, nsights))
    write_trace(tmp_path / "a.json", [kernel(name, 1, 1) for name in (*gnus, *nsights)])
    query = """SELECT category, class, uses_tensor_cores(name), short_name
        FROM gpu_events JOIN symbols USING (name) ORDER BY event_id"""
    judged = rows(tracewh.ingest(tmp_path / "a.json", tmp_path / "wh"), query)
    assert judged[: len(gnus)] == judged[len(gnus) :]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("trace", b"\n\x04\x50\x01\x68\x01" * 3, "is a Perfetto protobuf trace"),
        ("big.pftrace", b"\n\xff\xff\x7f\x32\x01", "traceconv json"),
        ("profile", b"NVR\0" + bytes(20), "is an Nsight Compute report"),
        ("dump.pickle", pickle.dumps({"segments": [], "device_traces": []}), "memory snapshot"),
        ("et.json", b'{"schema": "1.1", "nodes": []}', "is an execution trace"),
        ("StringIds.parquet", b"PAR1", "nsys export --type=sqlite"),
    ],
)
def test_what_is_not_read_is_named_alone_and_in_a_folder(tmp_path, name, content, says):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / name).write_bytes(content)

    for given in (tmp_path / "in" / name, tmp_path / "in"):
        with pytest.raises(tracewh.TracewhError, match=says):
            tracewh.ingest(given, tmp_path / "wh")
