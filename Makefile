PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check faults

demo: .venv/base
	$(BIN)/recall index datasets/sample --store .demo
	$(BIN)/recall search "why did we drop Redis?" --limit 2 --store .demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal

faults: .venv/dev
	RECALL_FAULTS=long $(BIN)/pytest tests/faults

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/base
	.ci/check-wheel $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev,eval,ray,torch]"
	@touch $@ .venv/base
