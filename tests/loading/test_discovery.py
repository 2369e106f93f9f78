"""A file in a folder loads as a clean one does, or a note says why not, whatever its name."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
import zlib

import pyarrow as pa
import pytest

import tracewh
from tests import s3_server
from tests.formats.test_xspace import PLANES, write
from tests.traces import op, rows, write_trace
from tracewh.formats.content import PACKINGS, packing_of

s3 = s3_server.s3
TRACE = json.dumps({"distributedInfo": {"rank": 1}, "traceEvents": [op("found", 1, 2)]}).encode()


def zipped(data, name="trace.json"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def tarred(data, format=tarfile.PAX_FORMAT):
    member = tarfile.TarInfo("[1].json")
    member.size = len(data)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=format) as archive:
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


READ = {
    "gz": gzip.compress(TRACE),
    "zst": pa.compress(TRACE, "zstd", asbytes=True),
    "pzst": b"\x50\x2a\x4d\x18\0\0\0\0" + pa.compress(TRACE, "zstd", asbytes=True),
    "lz4": pa.compress(TRACE, "lz4", asbytes=True),
    "bz2": bz2.compress(TRACE),
    "xz": lzma.compress(TRACE),
    "lzma": lzma.compress(TRACE, lzma.FORMAT_ALONE),
    "utf16": TRACE.decode().encode("utf-16"),
    "long_header": TRACE.replace(b'"traceEvents"', b'"a": "%b", "traceEvents"' % (b"." * 99_000)),
}
# The suffix, the bytes, and the cause that the note names.
NAMED = [
    ("zip", zipped(TRACE), "a zip archive"),
    ("tar", tarred(TRACE), "a tar archive"),
    ("gtar", tarred(TRACE, tarfile.GNU_FORMAT), "a tar archive"),
    ("tgz", gzip.compress(tarred(TRACE)), "a tar archive"),
    ("txz", lzma.compress(tarred(TRACE)), "a tar archive"),
    ("xz.gz", gzip.compress(lzma.compress(TRACE)), "compressed twice"),
    ("zz", zlib.compress(TRACE), "compressed with zlib"),
    ("7z", b"7z\xbc\xaf\x27\x1c\0\4", "a 7z archive"),
    ("rar", b"Rar!\x1a\x07\x01\0", "a RAR archive"),
    ("lz", b"LZIP\x01\x0c", "compressed with lzip"),
    ("lzo", b"\x89LZO\0\r\n\x1a\n", "compressed with lzop"),
    ("sz", b"\xff\x06\0\0sNaPpY", "compressed with Snappy"),
    ("Z", b"\x1f\x9d\x90", "compressed with Unix compress"),
]


@pytest.fixture(params=["disk", pytest.param("store", marks=pytest.mark.xdist_group("servers"))])
def ingest(request, tmp_path):
    """Ingests a folder of rank 0 and the files given, and returns each rank's events."""

    def ingest(files):
        folder = write_trace(tmp_path / "job/first.json", [op("first", 1, 2)], rank=0).parent
        for name, data in files.items():
            (folder / name).write_bytes(data)
        if request.param == "store":
            server = request.getfixturevalue("s3")
            folder = server.upload(folder, f"{server.place()}/job")
        return rows(tracewh.ingest(folder, tmp_path / "wh"), "SELECT rank, name FROM events")

    return ingest


def test_every_packing_has_a_case_here():
    samples = [*READ.values(), *(data for _, data, _ in NAMED)]
    assert {packing_of(data) for data in samples} == {*PACKINGS, None}


@pytest.mark.slow
@pytest.mark.parametrize("kind", READ)
def test_a_trace_with_no_suffix_loads(ingest, kind):
    assert sorted(ingest({"second": READ[kind]})) == [(0, "first"), (1, "found")]


@pytest.mark.slow
def test_an_xspace_with_no_suffix_loads(ingest, tmp_path):
    data = write(tmp_path / "space", PLANES).read_bytes()
    assert "cuLaunchKernel" in [name for _, name in ingest({"second": data})]


@pytest.mark.slow
def test_what_must_be_unpacked_is_named_with_or_without_a_suffix(ingest, caplog):
    files = {
        name: (data, cause)
        for number, (suffix, data, cause) in enumerate(NAMED)
        for name in (f"bare{number}", f"trace.{suffix}", f"misnamed{number}.json")
    }
    assert ingest({name: data for name, (data, _) in files.items()}) == [(0, "first")]
    for name, (_, cause) in files.items():
        assert f"job/{name} is {cause}" in caplog.text


def test_logs_and_checkpoints_get_no_note(ingest, caplog):
    others = {
        "model.pt": zipped(b"weights", "model/data.pkl"),
        "batch.npz": zipped(b"tokens", "arr_0.npy"),
        "train.log": b"\nx^2 fell\n",
        "DONE": b"",
    }
    assert ingest(others) == [(0, "first")]
    assert [name for name in others if name in caplog.text] == []


def test_a_folder_of_archives_says_why_it_has_no_trace(tmp_path):
    (tmp_path / "a").write_bytes(zipped(TRACE))
    (tmp_path / "b").write_bytes(tarred(TRACE))

    with pytest.raises(tracewh.TracewhError, match=r"(?s)no trace.*a is a zip.*b is a tar"):
        tracewh.ingest(tmp_path, tmp_path / "wh")
    with pytest.raises(tracewh.TracewhError, match=r"a is a zip archive.*Unpack it first"):
        tracewh.ingest(tmp_path / "a", tmp_path / "wh")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["gz", "zst", "lz4", "bz2", "xz", "lzma"])
def test_a_run_is_named_without_the_suffixes(tmp_path, suffix):
    (path := tmp_path / f"before.pt.trace.json.{suffix}").write_bytes(READ[suffix])

    assert rows(tracewh.ingest(path, tmp_path / "wh"), "SELECT run FROM ranks") == [("before",)]
