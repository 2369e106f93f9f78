"""Whole files, through the whole ingest."""

import json

import pytest

import tracewh
from tests.cases import CASES, read
from tests.traces import rows, value

EXPECTED = json.loads((CASES / "input" / "expected.json").read_text())
REFUSED = [name for name, case in EXPECTED.items() if case["outcome"] == "refused"]
# What was given to record_function.
ODD_NAMES = [
    'say "hello"', "it's", "back\\slash", "ends with \\", "line one\nline two", "tab\there",
    "größe 模型 🔥", "<script>alert(1)</script>", "=1+1", "'; --", "a,b;c|d", "100%_done", "",
]  # fmt: skip
AS_THE_DEFAULT_WRITER_HAS_THEM = [
    *ODD_NAMES[:2], "back/slash", "ends with /", "line oneline two", "unknown", "unknown",
    *ODD_NAMES[7:],
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in REFUSED])
def test_case_loads(name, tmp_path):
    case = EXPECTED[name]
    warehouse = tracewh.ingest(CASES / "input" / name, tmp_path)
    assert rows(
        warehouse,
        """SELECT count(*), coalesce(sum(dur_ns), 0), min(ts_ns) FROM events
           WHERE kind IN ('kernel', 'memcpy', 'memset') AND ts_ns IS NOT NULL""",
    ) == [(case["gpu_events"], case["gpu_total_ns"], case["gpu_first_ts_ns"])]
    has_no_rank = name in ("no_rank.json", "array_string_ts.json", "unclosed_array.json")
    assert value(warehouse, "SELECT rank FROM ranks") == (0 if has_no_rank else 2)
    if case["outcome"] == "salvaged":
        assert value(warehouse, "SELECT warnings FROM ranks")


@pytest.mark.parametrize("name", REFUSED)
def test_case_is_refused(name, tmp_path):
    with pytest.raises(tracewh.TracewhError, match=f"(?i){EXPECTED[name]['message_has']}") as error:
        tracewh.ingest(CASES / "input" / name, tmp_path)
    assert name in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("backslashes", r"C:\users\lab\new\model\train.py(41): step"),
        ("control_chars", "setup\x01\tblock\n(3): <module>"),
        ("unescaped_quotes", '<generated {"mode": "fast", "n": 2}>(7): forward'),
        ("invalid_utf8", "demo_\ufffd\ufffd\ufffdgemm"),
        ("brackets_in_names", 'demo_relu},{"ph": "X"}]\\'),
    ],
)
def test_names_arrive_as_meant(file, name):
    assert name in [row["name"] for row in read((CASES / "input" / f"{file}.json").read_bytes())[0]]


@pytest.mark.parametrize(
    ("file", "names", "repaired"),
    [("trace", AS_THE_DEFAULT_WRITER_HAS_THEM, 1), ("python_export", ODD_NAMES, 0)],
)
def test_odd_names_that_pytorch_wrote(file, names, repaired, tmp_path):
    warehouse = tracewh.ingest(CASES / "odd_names" / f"{file}.json.gz", tmp_path)
    found = rows(warehouse, "SELECT name FROM events WHERE kind = 'annotation' ORDER BY ts_ns")
    assert [name for (name,) in found] == names
    assert value(warehouse, "SELECT repaired FROM ranks") == repaired


ODD_VALUES = [
    "true", "null", "[1]", '{"a": 1}', '"text"', '""', "-1", "1.5", "1e400", "9" * 5000,
    "9223372036854775807", "-9223372036854775.808", '"\\u0000"',
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("key", ["ph", "cat", "name", "pid", "tid", "ts", "dur", "id", "args"])
def test_a_value_of_any_type_loads(key, tmp_path):
    entries = [*ODD_VALUES, '{"ph": "X", "ph": "i", "ts": 1, "ts": 2, "args": {"a": 1, "a": 2}}']
    for kind in ("X cpu_op", "X kernel", "X python_function", "B ", "E ", "s ac2g", "M ", "i "):
        ph, cat = kind.split(" ")
        name = {"M": "process_name", "i": "[memory]"}.get(ph, "n")
        usual = {"ph": ph, "cat": cat, "name": name, "pid": 1, "tid": 1, "ts": 5, "dur": 1}
        start = json.dumps({k: v for k, v in usual.items() if k != key})[:-1]
        entries += [f'{start}, "{key}": {odd}}}' for odd in ODD_VALUES]
    (tmp_path / "odd.json").write_text(f'{{"traceEvents": [{",".join(entries)}]}}')
    warehouse = tracewh.ingest(tmp_path / "odd.json", tmp_path / "warehouse")
    assert rows(warehouse, "SELECT entries, repaired FROM ranks") == [(len(entries), 0)]
