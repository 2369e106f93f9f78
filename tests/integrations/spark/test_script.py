"""What `tracewh views --dialect spark` prints and refuses. None of this needs Spark."""

import re
import sys
from importlib.util import find_spec

import pytest

from tests.cli_support import cli, error, run
from tests.folders import ROOT
from tests.traces import kernel
from tracewh import TracewhError
from tracewh.integrations.spark.script import script
from tracewh.query.library import Library

needs_sqlglot = pytest.mark.skipif(not find_spec("sqlglot"), reason="needs the extra `spark`")


def defined(text):
    return re.findall(r"^CREATE OR REPLACE TEMPORARY VIEW (\w+) AS", text, re.MULTILINE)


def own_library(folder, **files):
    (folder / "sql").mkdir()
    for name, sql in files.items():
        (folder / "sql" / f"{name}.sql").write_text(sql)
    return Library(folder)


@pytest.mark.slow
@needs_sqlglot
def test_each_view_is_defined_or_named_here_and_in_the_docs():
    library = Library()
    public = {name for name in library.view_names() if not name.startswith("_")}
    gpu = {name for name in public if library.definitions[name].path.parent.name == "gpu"}

    text = script("/wh", library)

    refused = set(re.findall(r"^--   (\w+): \w", text, re.MULTILINE))
    assert public & set(defined(text)) == gpu | {"steps", "step_calls", "op_breakdown"}
    assert refused == public - set(defined(text))
    page = (ROOT / "docs/guides/scale-out.md").read_text("utf-8")
    assert public <= set(re.findall(r"`(\w+)`", page))


@needs_sqlglot
def test_a_name_gives_only_what_it_needs_and_s3_is_spelt_for_hadoop():
    text = script("s3://bucket/wh", Library(), "Comm_overlap")

    assert [view for view in defined(text) if view[0] != "_"] == ["ranks", "events", "comm_overlap"]
    assert "'s3a://bucket/wh/ranks'" in text
    assert "s3://" not in text


@needs_sqlglot
@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT quantile_disc(dur_ns, 0.5) AS x FROM events", "percentile_disc"),
        ("SELECT name::BIGINT AS x FROM events", "a cast from text to BIGINT"),
        ("SELECT (dur_ns / 2)::VARCHAR AS x FROM events", "a cast from double"),
        ("SELECT ts_ns::HUGEINT AS x FROM events", "a cast"),
        ("SELECT name FROM events WHERE tid = 7", "a mix of text"),
        ("SELECT regexp_matches(name, '[[:alpha:]]') AS x FROM events", "regular expression"),
        ("SELECT regexp_matches(name, cat) AS x FROM events", "not a constant"),
        ("SELECT regexp_replace(name, 'a', 'b', 'g') AS x FROM events", "options"),
        ("SELECT max(ts_ns) OVER (ROWS 1 PRECEDING EXCLUDE TIES) AS x FROM events", "EXCLUDE"),
        ("SELECT name FROM events UNION BY NAME SELECT cat FROM events", "BY NAME"),
        ("SELECT count(*) FROM events", "a name of its own"),
        ("FROM read_csv('x.csv')", "read_csv"),
        ("FROM op_tree", "in op_tree"),
        ("FROM nowhere", "neither a table nor a view"),
        ("FROM mine", "reads itself"),
        ("SELECT nothing AS x FROM events", "resolve"),
    ],
)
def test_what_could_differ_is_refused(tmp_path, sql, reason):
    with pytest.raises(TracewhError, match=f"mine does not translate to Spark: .*{reason}"):
        script("/wh", own_library(tmp_path, mine=sql), "mine")


@needs_sqlglot
def test_an_own_macro_that_does_not_translate_takes_its_views_with_it(tmp_path):
    macro = "CREATE MACRO kernel_class(kind, name) AS if(hash(name) > 0, 'compute', 'memory')"

    with pytest.raises(TracewhError, match=r"hash\(\), in _device_events"):
        script("/wh", own_library(tmp_path, kernel_class=macro), "steps")


@needs_sqlglot
@pytest.mark.parametrize(
    ("name", "message"), [("stpes", "Did you mean steps"), ("kernel_class", "is a macro")]
)
def test_a_name_that_is_no_view(name, message):
    with pytest.raises(TracewhError, match=message):
        script("/wh", Library(), name)


def test_without_sqlglot_one_line_says_what_to_install(warehouse):
    db = warehouse([kernel("gemm", 10, 5)])
    program = "import sys; sys.modules['sqlglot'] = None; from tracewh.cli import main; main()"

    result = run(sys.executable, "-c", program, "views", "--dialect", "spark", "-w", db.path)

    assert "[spark]" in error(result)


def test_the_script_needs_a_warehouse_and_has_no_format(tmp_path):
    assert "no warehouse" in error(cli("views", "--dialect", "spark", cwd=tmp_path))
    assert cli("views", "--dialect", "spark", "-f", "csv", cwd=tmp_path).returncode == 2
