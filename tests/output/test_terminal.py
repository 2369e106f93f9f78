"""Results as text: readable in a table, and exact in the other formats."""

import csv
import io
import json
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracewh.output import units
from tracewh.output.terminal.exact import WRITERS, csv_lines, json_lines, markdown_lines
from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.terminal.tables import table_lines
from tracewh.output.text import cells


def query(sql):
    with duckdb.connect() as db:
        return db.sql(sql).to_arrow_table()


def read_csv(table):
    return list(csv.reader(io.StringIO("\n".join(csv_lines(table)), newline="")))


def read_json(table):
    return json.loads("\n".join(json_lines(table)), parse_float=Decimal, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("column", "value", "shown"),
    [
        ("dur_ns", 1_234_567, "1.23 ms"),
        ("dur_ns", 999_499, "999 us"),
        ("mean_ns", 12.5, "12.5 ns"),
        ("delta_ns", Decimal(-2_500_000_000), "-2.50 s"),
        ("dur_ns", float("inf"), "inf"),
        ("ts_ns", 1735689600000000123, "1735689600000000123"),
        ("min(start_ns)", 1735689600000000123, "1735689600000000123"),
        ("event_id", 1234567, "1234567"),
        ("calls", 1234567, "1,234,567"),
        ("count_star()", 1234567, "1,234,567"),
        ("allocated_bytes", 2_183_176, "2.18 MB"),
        ("pct", 41.26, "41.3%"),
        ("pct_of_peak", 41.26, "41.3%"),
        ("bus_gb_per_s", 11.23, "11.2 GB/s"),
        ("bytes_per_ns", 2.5, "2.5"),
        ("bytes / total_ns", 2.5, "2.5"),
    ],
)
def test_a_columns_name_gives_its_unit(column, value, shown):
    assert units.for_column(column)(value) == shown


def test_a_table_aligns_numbers_and_shortens_kernel_names():
    name = "void gemm<float, 128>(float*, int)"
    table = pa.table({"name": [name, None], "total_ns": [1500, None], "calls": [1200, 3]})

    assert table_lines(table, 80) == [
        "name  total_ns  calls",
        "----  --------  -----",
        "gemm   1.50 us  1,200",
        "-            -      3",
    ]
    assert name in table_lines(table, None, shorten=False)[2]


def test_a_crowded_table_names_its_one_run_above():
    table = pa.table({"run": ["a_long_run_name"] * 2, "rank": [0, 1], "dur_ns": [5, 6]})

    assert table_lines(table, 20)[:2] == ["run a_long_run_name", "rank  dur_ns"]
    assert table_lines(table, 80)[0].split() == ["run", "rank", "dur_ns"]


def test_an_empty_table_says_so():
    assert table_lines(query("SELECT 1 AS n WHERE false"), 80) == ["n", "-", "No rows."]


def test_control_codes_and_markup_stay_text():
    table = pa.table({"a\x07": ["\x1b[2J[red]x[/]\n\x9b\u202e"]})

    heading, _, row = table_lines(table, 80)

    assert (heading, row) == (r"a\x07", r"\x1b[2J[red]x[/]\n\x9b\u202e")


def test_a_query_plan_keeps_its_lines():
    lines = table_lines(query("EXPLAIN SELECT sum(range) FROM range(9)"), 80)

    assert len(lines) > 3
    assert not any("\\n" in line for line in lines)


@pytest.mark.slow
@given(
    numbers=st.lists(st.integers(-(2**63), 2**63), max_size=12),
    texts=st.lists(st.text(max_size=200), min_size=1, max_size=4),
    width=st.integers(30, 120),
)
def test_any_table_fits_and_keeps_every_number_whole(numbers, texts, width):
    columns = [Column("name", [text], is_number=False) for text in texts]
    columns += [Column("exposed_communication_ns", [str(number)]) for number in numbers]

    lines = lay_out(columns, width)

    assert max(map(cells, lines)) <= width
    assert set(map(str, numbers)) <= set(" ".join(lines).split())


def test_numbers_are_exact_in_every_format():
    exact = [
        "170141183460469231731687303715884105727",
        "1735689600000000.123",
        "0.000000001",
        "-9007199254740993",
        "0.30000000000000004",
    ]
    types = ["HUGEINT", "DECIMAL(38,3)", "DECIMAL(18,9)", "BIGINT", "DOUBLE"]
    casts = [f"'{value}'::{kind}" for value, kind in zip(exact, types, strict=True)]
    table = query(f"SELECT {', '.join(casts)}")

    assert read_csv(table)[1] == exact
    assert list(read_json(table)[0].values()) == [Decimal(value) for value in exact]
    assert list(markdown_lines(table))[2] == f"| {' | '.join(exact)} |"


def test_json_has_no_nan_and_loses_no_repeated_column():
    table = pa.Table.from_arrays([[float("nan")], [[float("inf"), 1.5]], ["x"]], ["a", "a", "b"])

    assert read_json(table) == [{"a": None, "a_1": [None, 1.5], "b": "x"}]


@pytest.mark.slow
@given(st.lists(st.none() | st.text()))
def test_json_gives_back_any_text(names):
    table = pa.table({"name": pa.array(names, pa.string())})

    assert read_json(table) == [{"name": name} for name in names]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+cmd", "@SUM(A1)", "\tx", "\rx", " =1"])
def test_csv_keeps_text_from_becoming_a_formula(text):
    assert read_csv(pa.table({text: [text]})) == [[f"'{text}"], [f"'{text}"]]


def test_csv_leaves_negative_numbers_and_ordinary_text_alone():
    table = pa.table({"n": [-5], "x": [-1e-9], "pid": ["-1"], "name": ['f<a, b>("c")\nd']})

    assert read_csv(table)[1] == ["-5", "-1e-09", "-1", 'f<a, b>("c")\nd']


def test_csv_tells_null_from_empty_text():
    assert list(csv_lines(pa.table({"a": [None], "b": [""]}))) == ["a,b", ',""']


def test_markdown_escapes_markup_but_not_column_names():
    table = pa.table({"op_name": ["a|<b>__c__\n"], "dur_ns": [5]})

    assert list(markdown_lines(table)) == [
        "| op_name | dur_ns |",
        "| --- | ---: |",
        r"| a\|\<b\>\_\_c\_\_\n | 5 |",
    ]


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("make_timestamp_ns(1735689600000000123)", "2025-01-01 00:00:00.000000123"),
        ("[make_timestamp_ns(1735689600000000123)]", "00:00:00.000000123"),
        ("INTERVAL 90 SECOND", "P0M0DT90.000000000S"),
        ("'ab'::BLOB", "ab"),
        ("{'k': 1.25}", "1.25"),
        ("MAP {'k': 125}", "125"),
        ("'on'::ENUM('on', 'off')", "on"),
    ],
)
def test_any_type_prints_in_every_format(expression, shown):
    table = query(f"SELECT {expression} AS x")

    assert shown in table_lines(table, 80)[-1]
    for name in ("csv", "json", "markdown"):
        assert shown in "".join(WRITERS[name](table))
