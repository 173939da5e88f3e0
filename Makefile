PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test test-firefox

run: .venv/.installed
	$(BIN)/popfilter serve

demo: .venv/.installed
	$(BIN)/popfilter demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-firefox: .venv/.installed-dev
	BROWSER_UNDER_TEST=firefox-esr $(BIN)/pytest tests/web/test_browser*.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
