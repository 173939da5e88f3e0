PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test test-accuracy test-firefox test-sqlite test-windows

run: .venv/.installed
	$(BIN)/popfilter serve

demo: .venv/.installed
	$(BIN)/popfilter demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto

test-accuracy: .venv/.installed-dev
	test -f .venv/spamassassin/index || $(BIN)/python -m benchmarks.corpus .venv/spamassassin
	$(BIN)/python -m benchmarks.accuracy_guard .venv/spamassassin/index

test-firefox: .venv/.installed-dev
	BROWSER_UNDER_TEST=firefox-esr $(BIN)/pytest tests/web/test_browser*.py

test-sqlite: .venv/.installed-dev
	scripts/test_on_sqlite.sh

test-windows: .venv/.installed-dev
	scripts/test_windows.sh

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
