PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench generated

demo: .venv/.runtime
	@sh scripts/get-programs.sh demo
	$(BIN)/trimtab demo

test: .venv/.development
	@sh scripts/get-programs.sh test
	@$(MAKE) --no-print-directory lint
	$(BIN)/pytest -q

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.development
	@sh scripts/get-programs.sh test
	$(BIN)/python -m benchmarks

generated: .venv/.development
	$(BIN)/python -m scripts.generate

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Install Python 3.11 or later, or name one: make PYTHON=python3.11"; exit 1; }
	@$(PYTHON) -m venv .venv || { rm -rf .venv; echo "Install Python's venv module (Debian: python3-venv)"; exit 1; }

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q schemas services
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@$(BIN)/python -m compileall -q schemas services
	@touch $@ .venv/.runtime
