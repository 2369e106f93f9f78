"""rocprofv3's JSON and CSV files."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracewh
from tests.formats.rocprof_files import BOOT_NS, Recording
from tests.traces import rows
from tracewh.api.loading import ingest_files
from tracewh.formats.rocprof import csv_files, results
from tracewh.formats.rocprof.cursor import Cursor

GEMM = 'void gemm<1, 2>(float*, "odd")'
EVENTS = f"""SELECT e.kind, e.name, e.ts_ns - {BOOT_NS}, e.dur_ns, e.device, e.stream, launch.name
    FROM events e LEFT JOIN events launch ON launch.event_id = e.launch_id
    WHERE e.kind <> 'metadata' ORDER BY 3"""
EXPECTED = [
    ("annotation", "two\nlines", 0, 900, None, None, None),
    ("op", "aten::mm", 5, 45, None, None, None),
    ("runtime", "hipLaunchKernel", 10, 10, None, None, None),
    ("kernel", GEMM, 30, 100, 1, 4, "hipLaunchKernel"),
    ("runtime", "hipMemcpyAsync", 200, 10, None, None, None),
    ("memcpy", "Memcpy HtoD", 220, 10, 1, 1, "hipMemcpyAsync"),
    ("runtime", "hipMemsetAsync", 300, 10, None, None, None),
    ("memset", "__amd_rocclr_fillBufferAligned", 320, 10, 1, 1, "hipMemsetAsync"),
    ("instant", "a mark", 400, None, None, None, None),
]


def recording(pid=4242):
    job = Recording(pid, device=1)
    job.marker("two\nlines", 0, 900, 1)
    job.marker("aten::mm, seq = 1, op_id = 2", 5, 50, 2)
    job.call("hipLaunchKernel", 10, 20, 3)
    job.kernel(GEMM, 30, 130, 3, stream=4)
    job.call("hipMemcpyAsync", 200, 210, 4)
    job.copy("HOST_TO_DEVICE", 220, 230, 4)
    job.call("hipMemsetAsync", 300, 310, 5)
    job.kernel("__amd_rocclr_fillBufferAligned", 320, 330, 5)
    job.marker("a mark", 400, 400, 6)
    return job


def rewrite(folder, change):
    for file in folder.iterdir():
        file.write_bytes(change(file.read_bytes()))


def error_of(path, tmp_path):
    with pytest.raises(tracewh.TracewhError) as error:
        tracewh.ingest(path, tmp_path / "wh")
    [line] = str(error.value).splitlines()
    return line


@pytest.mark.parametrize("block_bytes", [97, 1 << 20])
@pytest.mark.parametrize("form", ["as_csv", "as_json"])
def test_both_forms_give_the_same_events(tmp_path, monkeypatch, form, block_bytes):
    for module in (csv_files, results):
        monkeypatch.setattr(module, "_BLOCK_BYTES", block_bytes)

    db = tracewh.ingest(getattr(recording(), form)(tmp_path / "in"), tmp_path / "wh")

    assert rows(db, EVENTS) == EXPECTED
    assert rows(db, "SELECT blocks_per_sm FROM kernel_occupancy") == [(2.0,)]
    facts = "SELECT profiler, devices ->> '$[0].name', contains(header, 'SECRET') FROM ranks"
    assert rows(db, facts) == [("rocprof", "AMD Instinct MI300X", False)]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
        lambda data: data.replace(b"\n", b"\r\n").replace(b"two\r", b"two"),
        gzip.compress,
    ],
)
@pytest.mark.parametrize("form", ["as_csv", "as_json"])
def test_files_as_people_save_them_give_the_same(tmp_path, caplog, form, change):
    getattr(recording(), form)(tmp_path / "in")
    rewrite(tmp_path / "in", change)

    assert rows(tracewh.ingest(tmp_path / "in", tmp_path / "wh"), EVENTS) == EXPECTED
    assert not caplog.text


def test_json_with_sorted_keys_and_indents_gives_the_same(tmp_path):
    file = recording().as_json(tmp_path, indent=2, sort_keys=True)

    assert rows(tracewh.ingest(file, tmp_path / "wh"), EVENTS) == EXPECTED


def test_any_file_of_a_set_brings_the_rest_and_a_change_to_one_is_seen(tmp_path):
    folder = recording().as_csv(tmp_path / "in", "decode")
    (folder / "decode_kernel_stats.csv").write_text('"Name","Calls"\n"gemm",1\n')

    db = tracewh.ingest(folder / "decode_hip_api_trace.csv", tmp_path / "wh")

    assert rows(db, EVENTS) == EXPECTED
    assert [(o.status, o.run) for o in ingest_files(folder / "*_trace.csv", db.path, "decode")] == [
        ("unchanged", "decode")
    ]
    (folder / "decode_marker_api_trace.csv").unlink()
    assert [o.status for o in ingest_files(folder, db.path, "decode")] == ["loaded"]


def test_each_process_is_a_rank_but_a_launcher_and_a_second_form_are_not(tmp_path, caplog):
    for pid in (999, 1000):
        recording(pid).as_json(tmp_path / "in")
        recording(pid).as_csv(tmp_path / "in")
    Recording(5).as_json(tmp_path / "in")
    launcher = Recording(6)
    launcher.call("hipGetDeviceCount", 0, 500, 1)
    launcher.as_json(tmp_path / "in")

    db = tracewh.ingest(tmp_path / "in", tmp_path / "wh")

    assert rows(db, "SELECT run, rank, parse_filename(source) FROM ranks ORDER BY ALL") == [
        ("6_results", 0, "6_results.json"),
        ("in", 0, "999_results.json"),
        ("in", 1, "1000_results.json"),
    ]
    assert "states no rank" in caplog.text


@pytest.mark.parametrize("form", ["as_csv", "as_json"])
def test_a_prefix_that_is_not_the_pid_is_the_rank(tmp_path, form):
    getattr(recording(), form)(tmp_path / "in", "3")

    assert rows(tracewh.ingest(tmp_path / "in", tmp_path / "wh"), "SELECT rank FROM ranks") == [
        (3,)
    ]


def test_with_no_calls_a_range_places_its_kernels_in_steps(tmp_path):
    job = Recording()
    for n in range(2):
        job.marker(f"step {n + 1}", 1000 * n, 1000 * n + 100, n + 1)
        # It runs during the next step's range.
        job.kernel("gemm", 1000 * n + 1050, 1000 * n + 1150, n + 1)

    db = tracewh.ingest(job.as_csv(tmp_path / "in"), tmp_path / "wh")

    assert rows(db, "SELECT step, launch_id FROM gpu_events ORDER BY ts_ns") == [
        (1, None),
        (2, None),
    ]
    found = db.analyze().to_dict()
    assert (found["bound_by"], found["fixes"]) == ("unknown", [])
    assert any("--hip-trace" in row["message"] for row in found["health"])


def test_an_rccl_call_names_its_kernels_collective(tmp_path):
    job = Recording()
    job.call("ncclAllGather", 0, 100, 1)
    job.call("hipExtLaunchKernel", 10, 20, 2)
    job.kernel("ncclDevKernel_Generic_1(ncclDevKernelArgsStorage<4096ul>)", 30, 130, 2)

    db = tracewh.ingest(job.as_json(tmp_path / "in"), tmp_path / "wh")

    assert rows(db, "SELECT operation FROM collectives") == [("all_gather",)]


def test_a_csv_that_is_cut_in_a_time_loses_only_that_row(tmp_path, caplog):
    folder = recording().as_csv(tmp_path / "in")
    calls = folder / "4242_hip_api_trace.csv"
    calls.write_bytes(calls.read_bytes()[:-3])

    db = tracewh.ingest(folder, tmp_path / "wh")

    assert rows(db, "SELECT count(*) FROM events WHERE kind = 'runtime'") == [(2,)]
    assert "4242_hip_api_trace.csv, which ends in the middle of a row" in caplog.text


def test_cut_json_gives_its_whole_records(tmp_path):
    file = recording().as_json(tmp_path / "in")
    file.write_bytes(file.read_bytes().partition(b"hip_api")[0][:-30])

    db = tracewh.ingest(file, tmp_path / "wh")

    assert rows(db, "SELECT name, truncated FROM gpu_events, ranks") == [(GEMM, True)]


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    folder = recording().as_csv(tmp_path / "in")
    rewrite(folder, lambda data: data.replace(b"%d" % (BOOT_NS + 30), b"3.42E+14"))

    assert "a spreadsheet rounds its times" in error_of(folder, tmp_path)


def test_a_row_of_totals_is_refused(tmp_path):
    folder = recording().as_csv(tmp_path / "in")
    rewrite(folder, lambda data: data.replace(b'"KERNEL_DISPATCH"', b"Total", 1))

    assert "no record, of the kind 'Total'" in error_of(folder, tmp_path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: b"Run of 3 March\n\n" + data,
        lambda data: data.replace(b"Start_Timestamp", b"START_TIMESTAMP"),
        lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
    ],
    ids=["title", "capitals", "old line ends"],
)
def test_an_edited_heading_is_named_as_the_cause(tmp_path, edit):
    folder = recording().as_csv(tmp_path / "in")
    rewrite(folder, edit)

    assert "CSV of rocprofv3's that was edited" in error_of(folder, tmp_path)


def test_processes_that_share_a_csv_are_refused(tmp_path):
    folder = recording().as_csv(tmp_path / "in")
    rewrite(folder, lambda data: data.replace(b'"hipMemsetAsync",4242', b'"hipMemsetAsync",7'))

    assert "mixes several processes" in error_of(folder, tmp_path)


def test_invalid_json_gets_one_line(tmp_path):
    file = recording().as_json(tmp_path / "in")
    rewrite(file.parent, lambda data: data.replace(b'"thread_id":', b'"thread_id";'))

    assert "is not valid" in error_of(file, tmp_path)


_VALUES = st.recursive(
    st.integers() | st.text('"\\[]{}, a'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a"\\]'), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(st.lists(_VALUES, max_size=5), _VALUES, st.integers(1, 40), st.sampled_from([None, 1]))
def test_the_pieces_of_a_list_are_its_elements(elements, other, size, indent):
    text = json.dumps({"other": [other], "list": elements, "last": 1}, indent=indent).encode()
    cursor = Cursor(text[at : at + size] for at in range(0, len(text), size))

    found = []
    for key in cursor.members():
        if key == "list":
            found += [each for piece in cursor.pieces() for each in json.loads(b"[%b]" % piece)]
        else:
            cursor.skip()

    assert found == elements
