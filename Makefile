PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check faults

demo: .venv/base
	$(BIN)/recall index datasets/sample --store .demo
	$(BIN)/recall search "why did we drop Redis?" --limit 2 --store .demo

# The tests start hundreds of processes, which need not each compile the source.
test: .venv/dev
	$(BIN)/python -m compileall -q indexer recall eval
	$(BIN)/pytest -n 2 --dist worksteal

faults: .venv/dev
	RECALL_FAULTS=long $(BIN)/pytest tests/faults

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check:
	.ci/check-wheel $(PYTHON)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev,eval,langchain,langgraph,llama-index,openai-agents,ray,torch]"
	@touch $@ .venv/base
