"""Each kind of damage, wherever in a file it falls."""

import bz2
import gzip
import json
import lzma
import tracemalloc
from functools import partial

import pyarrow as pa
import pytest

from tests.cases import read
from tracewh.errors import BadTrace

VITAL = b'"distributedInfo": {"backend": "nccl", "rank": 3}, "baseTimeNanoseconds": 1000'
# As written, and as meant.
DAMAGE = [
    (b'"say "hi""', 'say "hi"'),
    (b'"a 5" disk"', 'a 5" disk'),
    (b'"f("a", "b")"', 'f("a", "b")'),
    (b'"f([{"a": "b"}])"', 'f([{"a": "b"}])'),
    (b'"C:\\users\\new\\train.py"', "C:\\users\\new\\train.py"),
    (b'"C:\\users\\"', "C:\\users\\"),
    (b'"D:\\"', "D:\\"),
    (b'"a\x00\x01\t\nb"', "a\x00\x01\t\nb"),
    (b'"a\xffb"', "a\ufffdb"),
    (b"", None),
    (b"N/A", None),
]
ONLY_IN_ARGS = [
    *((word, None) for word in (b"inf", b"-inf", b"+inf", b"nan", b"-nan", b"NaN", b"-Infinity")),
    (b'{"a": 1,}', {"a": 1}),
    (b'{, "a": 1}', {"a": 1}),
    (b"[1, 2,]", [1, 2]),
    (b'["a "b"", inf]', ['a "b"', None]),
]


def entry(name=b'"op"', arg=b"1"):
    return b'{"ph": "X", "name": %b, "pid": 1, "ts": 5, "dur": 2, "args": {"v": %b}}' % (name, arg)


def trace(*entries, before=VITAL, after=b'"traceName": "t"'):
    return b'{%b, "traceEvents": [\n%b\n], %b}' % (before, b",\n".join(entries), after)


def values(rows):
    return [json.loads(row["args"])["v"] for row in rows]


@pytest.mark.parametrize(("written", "meant"), DAMAGE)
def test_damaged_name(written, meant):
    rows, header = read(trace(entry(written), entry(), entry(written), entry(written)))
    assert [row["name"] for row in rows] == [meant, "op", meant, meant]
    assert (header.repaired, header.truncated) == (3, False)
    assert "repaired" in header.warnings[0]


@pytest.mark.parametrize(("written", "meant"), DAMAGE + ONLY_IN_ARGS)
def test_damaged_arg(written, meant):
    bad = entry(arg=written)
    rows, header = read(trace(bad, entry(), bad, bad))
    assert values(rows) == [meant, 1, meant, meant]
    assert not header.truncated


@pytest.mark.slow
@pytest.mark.parametrize(("written", "meant"), DAMAGE + ONLY_IN_ARGS)
def test_damaged_header_or_tail(written, meant):
    note = b'"note": ' + written
    for members in (note + b", " + VITAL, VITAL + b", " + note):
        for data in (
            trace(entry(), before=members),
            trace(entry(), before=b'"a": 1', after=members),
        ):
            rows, header = read(data)
            assert (json.loads(header.text)["note"], header.rank) == (meant, 3)
            assert (rows[0]["ts_ns"], header.repaired, header.truncated) == (6000, 1, False)


def test_header_value_past_repair_hides_nothing_vital():
    members = b'"a": "x", "config": {\'lr\': 1}, %b, "z": "y"' % VITAL
    for data in (trace(entry(), before=members), trace(entry(), before=b'"b": 1', after=members)):
        rows, header = read(data)
        assert (header.rank, rows[0]["ts_ns"]) == (3, 6000)
        assert "left out" in header.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(("written", "meant"), DAMAGE)
def test_damage_across_a_chunks_edge(written, meant):
    before = b'"padding": "%b"' % (b"." * 512)
    data = trace(entry(written), entry(arg=written), before=before)
    start = data.index(b'{"ph"')
    edges = [start + entry(written).index(b'"name"') + 8, data.rindex(b'"v"') + 5]
    for size in (edge + offset for edge in edges for offset in range(len(written) + 1)):
        rows, _ = read(data, size)
        assert ([row["name"] for row in rows], values(rows)) == ([meant, "op"], [1, meant])


@pytest.mark.slow
def test_many_damaged_entries():
    damage = (DAMAGE + ONLY_IN_ARGS) * 100
    rows, _ = read(trace(*(entry(b'"a "b""', written) for written, _ in damage)), 20_000)
    assert values(rows) == [meant for _, meant in damage]


@pytest.mark.parametrize("place", range(3))
def test_entry_past_repair_keeps_its_place_and_text(place):
    entries = [entry()] * 3
    entries[place] = entry(arg=b"{'lr': 1}")
    rows, header = read(trace(*entries, before=b'"a": 1', after=VITAL))
    assert json.loads(rows.pop(place)["extra"]) == {"unreadable": entries[place].decode()}
    assert [row["ts_ns"] for row in rows] == [6000, 6000]
    assert not header.truncated


def test_torn_entry_does_not_swallow_the_next():
    rows, _ = read(trace(entry(), entry()[:22] + entry(b'"whole"'), entry()))
    assert [row["name"] for row in rows] == ["op", None, "whole", "op"]


@pytest.mark.parametrize("last", [entry(arg=b"{,}"), b'{"ph": "M", "name": "op"}'])
@pytest.mark.parametrize("end", [b"", b",\n"])
def test_unclosed_array_keeps_its_last_entry(last, end):
    rows, header = read(b"[" + entry() + b"," + last + end)
    assert ([row["name"] for row in rows], header.truncated) == (["op", "op"], True)


def test_cut_after_an_object_in_the_tail_is_noticed():
    data = trace(entry(), before=b'"a": 1', after=VITAL)
    _, header = read(data[: data.index(b', "baseTime')])
    assert (header.truncated, header.rank) == (True, 3)
    assert "base time" in header.warnings[0]


def test_shorter_trace_written_over_a_longer_one():
    short, long = trace(entry()), trace(*[entry(b'"other"')] * 5)
    rows, header = read(short + long[len(short) :])
    assert [row["name"] for row in rows] == ["op"]
    assert "two ranks" in header.warnings[0]


COMPRESSORS = [
    *(gzip.compress, bz2.compress, lzma.compress),
    *(partial(pa.compress, codec=codec, asbytes=True) for codec in ("zstd", "lz4")),
]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compression_is_found_by_content(compress):
    data = trace(entry(), entry())
    rows, header = read(compress(data[:150]) + compress(data[150:]))
    assert (rows, header) == read(data)
    cut, header = read(compress(data[:-60]) + compress(data[-60:])[:12])
    assert (cut, header.truncated) == (rows[:1], True)


def test_wrong_checksum_is_reported():
    packed = bytearray(gzip.compress(trace(entry())))
    packed[-6] ^= 1
    rows, header = read(bytes(packed))
    assert len(rows) == 1
    assert "corrupt" in header.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
def test_encoding_is_found_by_content(encoding):
    data = trace(*[entry('"größe 🔥"'.encode())] * 8)
    assert read(gzip.compress(data.decode().encode(encoding)), 101)[0] == read(data)[0]


@pytest.mark.parametrize("name", [b'"op"', b'"a "b""'])
def test_nesting_limit(name):
    def nested(depth):
        return b"[" * depth + b"]" * depth

    assert len(read(trace(entry(name, nested(150)), entry(name, nested(150))))[0]) == 2
    for deep in (nested(201), nested(100_000)):
        for data in (
            trace(entry(name, deep), entry()),
            trace(entry(), entry(name, deep)),
            trace(entry(), before=b'"a": ' + deep),
            trace(entry(), after=b'"a": ' + deep),
        ):
            with pytest.raises(BadTrace, match="deeper than 200"):
                read(data)


@pytest.mark.slow
def test_entry_size_limit():
    with pytest.raises(BadTrace, match="larger than 64 MiB"):
        read(gzip.compress(trace(entry(b'"%b"' % (b"x" * (65 << 20))), entry()), 1), 16 << 20)


@pytest.mark.slow
def test_large_valid_entry_is_not_split_at_inner_objects():
    inner = b"[%b]" % b",".join([b'{"name": 1}'] * 120_000)
    rows, header = read(trace(entry(arg=inner), entry()), 1_200_000)
    assert (len(values(rows)[0]), len(rows), header.repaired) == (120_000, 2, 0)


@pytest.mark.slow
@pytest.mark.parametrize("gap", range(5))
def test_blanks_between_entries_are_not_held(gap):
    pieces = [b"", b'{"traceEvents": [', b'{"ph": "M"}', b"," + entry(), b"]", b", %b}" % VITAL]
    blanks = gzip.compress(b" " * (1 << 20)) * 70
    data = gzip.compress(b"".join(pieces[: gap + 1])) + blanks
    data += gzip.compress(b"".join(pieces[gap + 1 :]))
    tracemalloc.start()
    try:
        rows, header = read(data, 1 << 20)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (rows[1]["ts_ns"], header.warnings) == (6000, [])
    assert peak < 48 << 20


@pytest.mark.slow
def test_blanks_after_the_trace_are_ignored():
    data = gzip.compress(trace(entry())) + gzip.compress(b" " * (1 << 20)) * 200
    rows, header = read(data)
    assert (len(rows), header.warnings) == (1, [])


def test_blanks_before_junk_do_not_hang_the_search_for_the_end():
    rows, _ = read(b"[" + entry() + b', {"ph": "M"}]' + b" " * (1 << 20) + b"junk")
    assert rows[0]["name"] == "op"
