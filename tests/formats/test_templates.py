"""Parsing by template gives the rows of parsing by entry, or declines."""

import gzip
import json
from itertools import chain
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracewh
from tests.cases import read
from tracewh.formats.chrome import parse, templates
from tracewh.formats.chrome.chunks import cut, pieces
from tracewh.formats.chrome.header import HeaderReader
from tracewh.formats.chrome.parse import NotValid
from tracewh.formats.chrome.templates import Irregular, Templates
from tracewh.formats.content import Content

LAST = '{"ph":"M","name":"an entry with no number, to end on"}'


def by_template(text, skip_debug=False):
    return parse.by_template(Templates(text, max_share=9), skip_debug)


def entries(template, *values):
    texts = [template.replace("#", str(value)) for value in values]
    # The numbers in a chunk's last bytes stay in their template.
    return f"[{','.join([*texts, LAST])}]".encode()


WHOLE = st.integers(0, 20).flatmap(lambda digits: st.integers(-(10**digits), 10**digits)).map(str)
TIME = st.builds(
    "{}{}".format,
    st.integers(0, 15).flatmap(lambda digits: st.integers(-9, 10**digits - 1)),
    st.sampled_from(["", ".5", ".05", ".120", ".999", ".0004", ".9996", "e2", ".5E1"]),
)
TEMPLATES = st.sampled_from(
    [
        '{"ph": "X", "cat": "kernel", "name": "k<{lambda}>", "pid": #, "tid": 7, "ts": @, '
        '"dur": @, "args": {"stream": #, "correlation": #, "grid": [#, 1], "ratio": 1.50}}',
        '{"ph":"X","cat":"cpu_op","name":"a\\": 12345,","ts":@,"dur":@,"args":{"External id":#,'
        '"Input Dims":[[#]],"Call stack":"f.py:#","in":{"x":#},"text":": #,"}}',
        '{\n "ph": "f", "id": #, "ts": @, "dur": #, "cat": "ac2g", "name": "ac2g", "bp": "e"\n}',
        '{"ph":"i","name":"[memory]","ts":@,"tts":#,"args":{"Bytes":#,"Addr":#,"Device Id":#}}',
        '{"ph":"X","cat":"python_function","name":"é","ts":@,"dur":@,"args":{"Python id":#}}',
        '{"ph":"M","name":"thread_name","id":"#","args":{"name":"x"}}',
    ]
)


@st.composite
def chunks(draw):
    texts = []
    for template in draw(st.lists(TEMPLATES, min_size=1, max_size=6)):
        texts.append(
            "".join(draw({"#": WHOLE, "@": TIME}[c]) if c in "#@" else c for c in template)
        )
    return ("[" + draw(st.sampled_from([",", ",\n  "])).join(texts * 2) + "]").encode()


@pytest.mark.slow
@settings(max_examples=60)
@given(chunks(), st.booleans(), st.integers(1, 1500))
def test_any_numbers_give_the_same_rows(text, skip_debug, piece_bytes):
    with mock.patch.object(templates, "_PIECE_BYTES", piece_bytes):
        assert by_template(text, skip_debug) == parse.by_entry(text, skip_debug)


def test_entries_that_differ_only_in_numbers_are_parsed_once():
    text = entries('{"ph":"X","ts":#.25,"dur":3,"args":{"correlation":-#}}', *range(9990, 10010))
    assert len(json.loads(Templates(text).samples)) == 2
    events = by_template(text).tables["events"][:-1].to_pydict()
    assert events["ts_ns"] == [n * 1000 + 250 for n in range(9990, 10010)]
    assert events["correlation"] == [-n for n in range(9990, 10010)]
    assert events["args"] == [f'{{"correlation":-{n}}}' for n in range(9990, 10010)]


@pytest.mark.parametrize(
    "text",
    [
        entries('{"ph":"X","name":"#"}', "{", "}", "}, {"),
        entries('{"ph":"X","name":": #,"}', 12345, 12346),
        entries('{"ph":"X","args":{"dur":#}}', "1.50", "2.50"),
        entries('{"ph":"X","ts":#}', 1, 10**16),
        entries('{"ph":"X","dur":#}', 1, 10**15),
        entries('{"ph":"X","args":{"list":[#]}}', templates._MARKER + 1, templates._MARKER + 1),
        entries('{"ph":"X","args":{' + '"a":1234,' * 1000 + '"b":#}}', 1, 1),
    ],
    ids=["braces", "name", "fraction", "late", "long", "marker", "many"],
)
def test_what_could_be_misread_is_declined_and_parsed_by_entry(text, monkeypatch):
    with pytest.raises(Irregular):
        by_template(text)
    monkeypatch.setattr(parse, "_MIN_BYTES_FOR_TEMPLATES", 0)
    assert parse.Parser(False).rows_of(text) == [parse.by_entry(text, False)]


@pytest.mark.parametrize("bad", ["", "01234", "1234.", "12345x", "\x01", "--1234", "1234 5678"])
def test_an_invalid_number_is_not_hidden_by_valid_ones_of_its_template(bad, monkeypatch):
    monkeypatch.setattr(parse, "_MIN_BYTES_FOR_TEMPLATES", 0)
    with pytest.raises(NotValid):
        parse.Parser(False).rows_of(entries('{"ph":"X","ts":#}', *[12345] * 20, bad, 12345))


@pytest.mark.parametrize("args", ["{}", '{"list":[{"ph":1},{"ph":2}]}'], ids=["flat", "nested"])
def test_a_chunk_parsed_in_pieces_has_every_entry_once(args, monkeypatch):
    monkeypatch.setattr(parse, "_BY_ENTRY_BYTES", 20)
    found, header = read(entries('{"ph":"i","ts":#,"args":' + args + "}", *range(1, 9)))
    assert [row["ts_ns"] for row in found] == [*range(1000, 9000, 1000), None]
    assert header.warnings == []


@pytest.mark.parametrize(
    "name", ["a100_ddp", "b200_vllm", "kineto_2020", "mi300_resnet_checkpoint", "mtia", "ascend"]
)
def test_real_traces_give_the_same_rows(shared, name):
    blocks = Content(next((shared / "traces/public" / name).glob("*.gz"))).blocks(4 << 20)
    text = next(cut(chain([HeaderReader().read_start(blocks)], blocks))).data
    assert by_template(text) == parse.by_entry(text, False)


@pytest.mark.slow
def test_a_large_trace_is_ingested_by_template(tmp_path, monkeypatch):
    template = '{"ph":"X","cat":"cpu_op","name":"add","pid":1,"tid":1,"ts":#0.001,"dur":5}'
    count = 50_000
    (tmp_path / "t.json.gz").write_bytes(gzip.compress(entries(template, *range(1, count + 1)), 1))
    parsed, real = [], parse.parse
    monkeypatch.setattr(parse, "parse", lambda text: parsed.append(len(text)) or real(text))
    wh = tracewh.ingest(tmp_path / "t.json.gz", tmp_path / "wh")
    total = wh.sql("SELECT sum(ts_ns)::BIGINT FROM events")[0][0].as_py()
    assert total == sum(n * 10_000 + 1 for n in range(1, count + 1))
    assert sum(parsed) < 10_000


@pytest.mark.parametrize("first_key", ["ph", "unknown"])
def test_long_texts_are_cut_whatever_their_first_key_and_their_end(first_key):
    text = json.dumps([{first_key: number} for number in range(1000)]).encode()
    assert max(after - before for before, after in pieces(text, 500)) < 600
    blocks = [text[at : at + 3000] for at in range(1, len(text), 3000)] + [b" " * 3000]
    *arrays, rest = cut(blocks, 10**6, 10**6)
    assert [chunk.is_array for chunk in arrays] == [True]
    assert len(rest.data.strip()) < 2100
    assert arrays[0].as_written() + rest.data == b"".join(blocks)
