"""What holds for every trace, whatever the chunk size and wherever it is cut."""

import gzip
import json
from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases import CASES, read
from tracewh.errors import TracewhError
from tracewh.formats.chrome import chunks

pytestmark = pytest.mark.slow

TOKENS = [*'"\\{}[],: \né🔥', '},{"ph":', '"traceEvents":[', "inf", "}]", "\\u", "1", "a"]
TEXT = st.lists(st.sampled_from(TOKENS), max_size=5).map("".join)
KEYS = st.sampled_from(["ph", "name", "ts", "traceEvents"]) | TEXT
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
TIMES = st.integers(1, 2 * 10**18).map(lambda ns: f"<{Decimal(ns).scaleb(-3)}>")
ENTRIES = st.fixed_dictionaries(
    {"ph": st.sampled_from("XiMsf"), "name": TEXT},
    optional={"ts": TIMES, "args": st.dictionaries(KEYS, VALUES, max_size=3), "other": TEXT},
).flatmap(lambda entry: st.permutations(list(entry.items())).map(dict))
SIZES = st.integers(1, 700)


@st.composite
def traces(draw):
    others = draw(st.lists(ENTRIES | ENTRIES | VALUES.filter(lambda v: not isinstance(v, dict))))
    entries = draw(st.permutations([draw(ENTRIES), *others[:6]]))
    # The header is read in one piece of at least this size.
    whole = {"padding": "." * 512, "a": draw(VALUES), "traceEvents": entries, "z": draw(VALUES)}
    text = json.dumps(
        draw(st.sampled_from([whole, whole, entries])),
        indent=draw(st.sampled_from([None, 1])),
        ensure_ascii=draw(st.booleans()),
    )
    return text.replace('"<', "").replace('>"', "").encode()


def oracle(data):
    whole = json.loads(data, parse_float=Decimal)
    entries = whole["traceEvents"] if isinstance(whole, dict) else whole
    entries = [entry if isinstance(entry, dict) else {} for entry in entries]
    return [(e.get("name"), e.get("ts") and e["ts"] * 1000, e.get("args")) for e in entries]


def essence(rows):
    return [(r["name"], r["ts_ns"], r["args"] and json.loads(r["args"])) for r in rows]


@settings(max_examples=50)
@given(traces(), SIZES)
def test_both_readers_give_the_rows_of_a_plain_parser(data, size):
    rows, header = read(data, size)
    assert essence(rows) == oracle(data)
    assert (header.repaired, header.warnings) == (0, [])
    with mock.patch.object(chunks, "_late_boundary", return_value=None):
        assert read(data, size) == (rows, header)


@settings(max_examples=100)
@given(traces(), SIZES, st.booleans(), st.integers(1, 400))
def test_a_cut_file_gives_a_prefix_or_a_refusal(data, size, compress, lost):
    try:
        rows, header = read((gzip.compress(data, mtime=0) if compress else data)[:-lost], size)
    except TracewhError as error:
        assert "\n" not in str(error)
    else:
        assert essence(rows) == oracle(data)[: len(rows)]
        assert header.warnings
        assert header.repaired == 0


CLEAN = (CASES / "input" / "clean.json").read_bytes()
NOISE = st.binary(max_size=4) | TEXT.map(str.encode)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 40), NOISE)), SIZES)
def test_any_bytes_give_rows_or_a_refusal(edits, size):
    data = bytearray(CLEAN)
    for start, length, noise in edits:
        data[start : start + length] = noise
    try:
        rows, _ = read(bytes(data), size * 4)
    except TracewhError as error:
        assert "\n" not in str(error)
    else:
        assert [row["event_id"] for row in rows] == list(range(len(rows)))
