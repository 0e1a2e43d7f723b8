PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install $(PIP_OPTIONS) --quiet --constraint constraints.txt --editable

.PHONY: demo test lint setup constraints

demo: .venv/installed
	$(BIN)/ramd demo --episodes 10

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed-test,dev
	@touch .venv/installed-test .venv/installed

constraints: setup
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ramd needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
