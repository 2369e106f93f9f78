# Every target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SCANNER := $(wildcard scanner/*.[ch])
export DENO_NO_UPDATE_CHECK := 1
BUILT_FROM := pyproject.toml hatch_build.py $(SCANNER)
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

# Or each of the tests' hundreds of processes would compile tracewh again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test snapshots lint docs bench

demo: .venv/.installed
	$(BIN)/tracewh ingest examples -w warehouse
	@echo
	$(BIN)/tracewh analyze examples/slow_kernel_skewed -w warehouse
	@echo
	@mkdir -p build
	$(BIN)/tracewh report balanced slow_kernel_skewed -o build/report.html -w warehouse

quick: .venv/.installed-dev
	$(PYTEST) -m "not slow" --durations 5

test: .venv/.installed-dev
	$(PYTEST)

snapshots: .venv/.installed-dev
	TRACEWH_RECORD=1 $(BIN)/python -m pytest tests/test_public_surface.py tests/test_example_outputs.py

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(SCANNER)
	$(BIN)/deno lint --quiet
	$(BIN)/deno fmt --quiet --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/.installed
	$(BIN)/python -m tracewh.query.library
	$(BIN)/python -m tracewh.output.terminal.reference > .venv/reference.md
	mv .venv/reference.md docs/reference/views.md

bench: .venv/.installed
	$(PIP) --editable '.[bench]'
	$(BIN)/python -m benchmarks $(CASES)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tracewh needs Python 3.11 or later. Try: make PYTHON=python3.12 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv

.venv/.installed: $(BUILT_FROM) | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

.venv/.installed-dev: $(BUILT_FROM) | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	@touch .venv/.installed $@
