"""What ruff and import-linter cannot see of the source's structure."""

import ast
import re
from pathlib import Path

import tracewh
from tracewh.query import texts

SOURCES = {path: path.read_text() for path in Path(tracewh.__file__).parent.rglob("*.py")}


def test_no_module_imports_a_private_name_of_another():
    imported = [
        (path.name, alias.name)
        for path, text in SOURCES.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tracewh")
        for alias in node.names
    ]
    assert len(imported) > 100
    assert [each for each in imported if re.match("_[^_]", each[1])] == []


def test_no_subpackage_would_replace_a_public_function():
    packages = {path.parent.name for path in SOURCES if path.parent.parent.name == "tracewh"}
    assert "storage" in packages
    assert packages.isdisjoint(tracewh.__all__)


def test_no_window_counts_with_a_filter():
    """DuckDB takes quadratic time for that."""
    window = re.compile(r"count\(\*\) FILTER \((?:[^()]|\([^()]*\))*\)\s+OVER")
    assert window.search("count(*) FILTER (f(a)) OVER w")
    assert [p.name for p in texts.FOLDER.rglob("*.sql") if window.search(p.read_text())] == []


def test_every_query_file_is_named_in_the_source():
    source = "\n".join(SOURCES.values())
    names = [path.stem for path in texts.QUERIES.glob("*/*.sql") if "by_" not in path.stem]
    assert len(names) > 20
    assert [name for name in names if not re.search(f'["/]{name}"', source)] == []
