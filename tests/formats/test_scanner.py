"""The compiled scanner gives the rows of DuckDB's parser, and leaves it only what it must."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pyarrow as pa
import pytest

from tests.cases import CASES, read
from tests.cli_support import cli, error, output
from tracewh.errors import TracewhError
from tracewh.formats import registry
from tracewh.formats.chrome import exact, parse, scanners
from tracewh.formats.content import Content
from tracewh.formats.trace import ReadOptions

PLAIN = '{"ph":"X","cat":"cpu_op","name":"add","pid":1,"tid":1,"ts":12.5,"args":{"a":[1.50]}}'


@pytest.fixture
def native(needs, monkeypatch):
    needs("tracewh.formats.chrome._scanner")
    monkeypatch.setenv(scanners.VARIABLE, "native")
    return import_module("tracewh.formats.chrome.native")


def among_plain(entry):
    return f"[{','.join([PLAIN] * 500 + [entry] + [PLAIN] * 500)}]".encode()


def by_both(monkeypatch, reader, *arguments):
    for name in ("native", "duckdb"):
        monkeypatch.setenv(scanners.VARIABLE, name)
        try:
            yield reader(*arguments)
        except TracewhError as error:
            yield str(error)


def tables_of(path, scratch):
    with ThreadPoolExecutor(1) as workers:
        [trace] = registry.read(Content(path), scratch, ReadOptions(workers))
    tables = [trace.header]
    for name in ("events", "flows", "frames"):
        if batches := list(trace.batches(name)):
            table = pa.Table.from_batches(batches)
            plain = [(f.name, getattr(f.type, "value_type", f.type)) for f in table.schema]
            tables.append(table.cast(pa.schema(plain)))
    return tables


def test_random_and_damaged_entries_give_the_same_rows(native):
    counts = import_module("tests.formats.fuzz_scanner").fuzz(seed=1, cases=100)

    assert counts["native"] > 2 * counts["duckdb"] > 200
    assert 20 < counts["invalid"] < 100


def test_every_damaged_case_gives_the_same_rows_and_warnings(native, monkeypatch):
    files = sorted(CASES.glob("input/*.json*"))

    assert len(files) > 20
    for path in files:
        ours, theirs = by_both(monkeypatch, read, path.read_bytes())
        assert ours == theirs, path


def test_every_reference_file_gives_the_same_rows(native, monkeypatch, shared, tmp_path):
    files = [p for p in sorted(shared.glob("traces/*/**/*.json*")) if "other" not in p.parts]

    assert len(files) > 40
    for path in files:
        ours, theirs = by_both(monkeypatch, tables_of, path, tmp_path)
        assert ours == theirs, path


@pytest.mark.parametrize(
    "entry",
    [
        '{"ph":"X","tts":1}',
        '{"ph":"X","ts":1e3}',
        '{"ph":"X","ts":9300000000000000}',
        '{"ph":"X","dur":1000000000000000}',
        '{"ph":"X","name":"\\u00e9"}',
        '{"ph":"X","name":"a","name":"b"}',
        '{"ph":"f","dur":1}',
        '{"ph":"X","args":{"a":0.00000001}}',
        '{"ph":"X","args":{"a":' + "[" * 99 + "]" * 99 + "}}",
        "7",
    ],
    ids=lambda entry: entry[:30],
)
def test_duckdb_gets_only_the_entry_that_is_not_plain(native, monkeypatch, entry):
    wanted, given, real = parse.rows_of(among_plain(entry), False), [], parse.parse
    monkeypatch.setattr(parse, "parse", lambda text: given.append(text) or real(text))

    [rows] = native.rows_of(among_plain(entry), False)

    assert given == [f"[{entry}]".encode()]
    for table, batch in wanted[0].tables.items():
        assert rows.tables[table].to_pylist() == batch.to_pylist()


def test_the_exact_reader_gets_only_what_is_near_a_damaged_entry(native, monkeypatch):
    sizes, real = [], exact._scan_window
    monkeypatch.setattr(exact, "_scan_window", lambda *a: sizes.append(len(a[0])) or real(*a))

    rows, header = read(among_plain('{"ph":"X","name":"say "hi"","ts":1}'))

    assert (len(rows), rows[500]["name"], header.repaired) == (1001, 'say "hi"', 1)
    assert sum(sizes) < 5000


@pytest.mark.parametrize("gap", [b" ", b", "])
def test_a_long_gap_between_entries_is_not_read_over_and_over(native, gap):
    entry, tries = PLAIN.encode() + b",", []

    def pass_over(text, start):
        tries.append(start)
        return native.pass_over(text, start)

    found = exact.scan(entry + gap * 2_000_000 + entry, is_last=False, pass_over=pass_over)

    assert len(json.loads(found.as_array())) == 2
    assert len(tries) < 10


def test_fractions_are_spelled_as_duckdb_does(native):
    draw = random.Random(0)
    numbers = [draw.random() * 10 ** draw.randint(-5, 14) for _ in range(5000)]
    numbers += [draw.getrandbits(20) / 2 ** draw.randint(0, 30) for _ in range(5000)]
    texts = [f"{number:.{draw.randint(1, 24)}f}" for number in numbers]
    array = ("[" + ",".join(f'{{"args":{{"a":{text}}}}}' for text in texts) + "]").encode()

    [ours] = native.rows_of(array, False)

    assert len(native.scan(array).left) < 100
    assert ours.tables["events"]["args"] == parse.parse(array)["args"]


def test_many_names_keep_their_numbers(native):
    names = [f"{'long ' * (n % 5)}{n % 3000}" for n in range(9000)]

    scanned = native.scan(json.dumps([{"name": name} for name in names]).encode())

    assert scanned.entries["name"].to_pylist() == names
    assert len(scanned.entries["name"].dictionary) == 3000


def test_the_version_says_which_is_in_use(native, monkeypatch):
    assert output("--version").endswith("\nscanner: native\n")
    monkeypatch.setenv(scanners.VARIABLE, "duckdb")
    assert output("--version").endswith("\nscanner: duckdb\n")
    monkeypatch.setenv(scanners.VARIABLE, "fast")
    assert "must be native or duckdb, not 'fast'" in error(cli("--version"))
