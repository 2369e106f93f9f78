"""Long texts are cut between entries, and no entry is lost or repeated."""

import json

import pytest

from tracewh.formats.chrome import parse
from tracewh.formats.chrome.chunks import cut, pieces


@pytest.mark.parametrize("args", [{}, {"list": [{"ph": 1}, {"ph": 2}]}], ids=["flat", "nested"])
def test_a_chunk_parsed_in_pieces_has_every_entry_once(args, monkeypatch):
    monkeypatch.setattr(parse, "_PIECE_BYTES", 20)
    text = json.dumps([{"ph": "i", "ts": ts, "args": args} for ts in range(8)]).encode()

    times = [rows.tables["events"]["ts_ns"].to_pylist() for rows in parse.rows_of(text, False)]

    assert [ts for each in times for ts in each] == [*range(0, 8000, 1000)]


@pytest.mark.parametrize("first_key", ["ph", "unknown"])
def test_long_texts_are_cut_whatever_their_first_key_and_their_end(first_key):
    text = json.dumps([{first_key: number} for number in range(1000)]).encode()
    assert max(after - before for before, after in pieces(text, 500)) < 600
    blocks = [text[at : at + 3000] for at in range(1, len(text), 3000)] + [b" " * 3000]
    *arrays, rest = cut(blocks, 10**6, 10**6)
    assert [chunk.is_array for chunk in arrays] == [True]
    assert len(rest.data.strip()) < 2100
    assert arrays[0].as_written() + rest.data == b"".join(blocks)
