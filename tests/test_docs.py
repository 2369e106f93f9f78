"""The docs say what the code does."""

import re
import shutil
import sys
from collections import Counter

import click
import pytest

import tracewh
from tests.cli_support import run
from tests.folders import ROOT
from tracewh.cli import cli
from tracewh.output.terminal import reference
from tracewh.output.terminal.tables import table_lines
from tracewh.query.library import index_text

pytestmark = pytest.mark.slow

DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *DOCS]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def sections(name):
    """Return a page's sections by their headings; the text before the first is under ''."""
    _, *parts = re.split(r"^## (.*)\n", "## \n" + read(name), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def prose(page):
    return re.sub(r"^```.*?^```$", "", read(page), flags=re.MULTILINE | re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))


def anchors(page):
    """Return the anchors that GitHub gives a page's headings. It numbers the repeated ones."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def resolves(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


def flags(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {flag for option in options for flag in option.opts}


def documented_flags(text):
    return set(re.findall(r"`(--?[a-z][a-z-]*)", text))


RECIPES = {title: text for title, text in sections("docs/guides/cookbook.md").items() if title}


@pytest.fixture(scope="module")
def example_runs(tmp_path_factory):
    return tracewh.ingest(ROOT / "examples", tmp_path_factory.mktemp("docs") / "warehouse")


@pytest.fixture
def checkout(examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    return tmp_path


def test_the_reference_and_the_index_are_up_to_date():
    assert read("tracewh/query/index.json") == index_text(), "Run `make docs`."
    assert read("docs/reference/views.md") == reference.markdown(), "Run `make docs`."


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_and_option_is_documented(name):
    page = sections("docs/reference/cli.md")
    shared_options = page["Output options"] if "#output-options)" in page[name] else ""

    assert flags(cli) | flags(cli.commands[name]) <= documented_flags(
        page[""] + page[name] + shared_options
    )


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_the_answer_shown(example_runs, title):
    [query], [answer] = blocks(RECIPES[title], "sql"), blocks(RECIPES[title], "text")

    result = example_runs.sql(query)

    assert result.num_rows > 0
    assert table_lines(result, 100) == answer.splitlines()


@pytest.mark.parametrize("page", ["README.md", "docs/reference/python.md"])
def test_the_python_examples_run(checkout, page):
    code = "\n".join(blocks(read(page), "python"))

    result = run(sys.executable, "-c", code, cwd=checkout)

    assert result.returncode == 0, result.stderr
    assert (checkout / "warehouse/tracewh.json").exists()


def test_the_readme_shows_what_analyze_prints(checkout):
    [session] = blocks(read("README.md"), "console")
    command, shown = session.removeprefix("$ ").split("\n", 1)

    assert "Plan: " in shown
    assert run("/bin/sh", "-c", command, cwd=checkout).stdout.startswith(shown)


def test_the_readmes_first_commands_run(checkout):
    shutil.copytree(checkout / "examples/balanced", checkout / "my-traces")
    _install, *commands = blocks(read("README.md"), "sh")[0].splitlines()

    result = run("/bin/sh", "-ec", "\n".join(commands), cwd=checkout)

    assert (result.returncode, result.stderr) == (0, "")


def test_the_first_analysis_runs(checkout):
    commands = blocks(read("docs/start/first-analysis.md"), "sh")

    result = run("/bin/sh", "-ec", "".join(commands), cwd=checkout)

    assert result.returncode == 0, result.stderr
    assert (checkout / "report.html").exists()


def test_the_recipe_for_ci_posts_a_diff_and_stops_at_a_slower_run(checkout):
    tags, recipe, trend = blocks(read("docs/guides/trends.md"), "sh")
    good = "tracewh sql -f csv \"SELECT run FROM run_tags WHERE value = 'good' ORDER BY run\""

    def shell(script):
        return run("/bin/sh", "-ec", script, cwd=checkout, GITHUB_STEP_SUMMARY="")

    assert shell(tags + recipe.replace("--fail-over 10", "--fail-over 5")).returncode == 1
    assert shell(good).stdout.split() == ["run", "nightly-1"]
    assert "**Step time: 23.8 ms" in (checkout / "diff.md").read_text()
    assert "nightly-2" in shell(recipe + trend).stdout.splitlines()[-3]
    assert shell(good).stdout.split() == ["run", "nightly-1", "nightly-2"]
    assert shell(recipe.replace("--fail-over 10", "--fail-over 5")).returncode == 1
    assert shell(good).stdout.split() == ["run", "nightly-1"]


def test_the_model_guide_shows_what_fills_the_peak(checkout):
    tracewh.ingest(checkout / "examples/transformer", checkout / "warehouse")
    [session] = blocks(read("docs/guides/model.md"), "console")
    command, shown = session.removeprefix("$ ").replace("\\\n", "").split("\n", 1)

    assert run("/bin/sh", "-c", command, cwd=checkout).stdout == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    assert set(DOCS) - {ROOT / link for link in links("README.md")} == set()


def test_the_pages_that_the_source_names_exist():
    patterns = ["tracewh/**/*.py", "tracewh/**/*.js", "sql/**/*.sql", "benchmarks/**/*.py"]
    patterns += ["examples/*.ipynb", ".ci/*", "Makefile", "pyproject.toml"]
    named = {
        path
        for pattern in patterns
        for file in ROOT.glob(pattern)
        for path in re.findall(r"(?<![\w-]/)\bdocs/[\w/-]+\.\w+(?:#[\w-]+)?", read(file))
    }

    assert "docs/reference/views.md" in named
    assert [path for path in named if not resolves(path, ROOT / "README.md")] == []
