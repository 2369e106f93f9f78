"""The decoder of many messages at once, against protobuf's own encoder."""

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from tracewh.formats.xspace.schema import XLine
from tracewh.formats.xspace.wire import BYTES, Wire

INT64 = st.integers(0, 63).flatmap(lambda bits: st.integers(-(2**bits), 2**bits - 1))


def decoded(*messages):
    sizes = np.array([len(message) for message in messages], np.int64)
    wire = Wire(b"".join(messages))
    return wire, wire.fields(np.cumsum(sizes) - sizes, np.cumsum(sizes))


@settings(max_examples=60)
@given(st.lists(st.tuples(INT64, st.binary(max_size=200), INT64), min_size=1, max_size=8))
def test_it_reads_what_protobuf_wrote(lines):
    written = [XLine(id=id_, name=name, timestamp_ns=at) for id_, name, at in lines]

    wire, fields = decoded(*(line.SerializeToString() for line in written))

    names = [b""] * len(lines)
    for row in fields.having(2, BYTES):
        end = fields.end[row]
        names[fields.message[row]] = wire.bytes[end - fields.value[row] : end].tobytes()
    ids, times = (fields.column(number, len(lines)).tolist() for number in (1, 3))
    assert list(zip(ids, names, times, strict=True)) == lines


@pytest.mark.parametrize(
    "message",
    [b"\x08", b"\x08\x80", b"\x12\x05abc", b"\x12" + b"\xff" * 9 + b"\x01", b"\x00\x01", b"\x0b"],
    ids=["no value", "cut number", "cut text", "negative length", "field 0", "a group"],
)
def test_a_broken_message_is_refused(message):
    with pytest.raises(DecodeError):
        decoded(b"\x08\x01", message, b"\x08\x01")
