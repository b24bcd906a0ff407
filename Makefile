PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check faults browser hosts

demo: .venv/base
	$(BIN)/recall index datasets/sample --store .demo
	$(BIN)/recall search "why did we drop Redis?" --limit 2 --store .demo

# The tests start hundreds of processes, which need not each compile the source.
test: .venv/dev browser
	$(BIN)/python -m compileall -q indexer recall eval
	$(BIN)/pytest -n 2 --dist worksteal

faults: .venv/dev
	RECALL_FAULTS=long $(BIN)/pytest tests/faults tests/team tests/web/test_openapi.py

browser: .venv/dev
	.ci/install-chromium $(BIN)

# The real agent CLIs, in a network namespace that has only loopback. It needs Linux on x86-64, and Node 20.
hosts: .venv/dev .venv/hosts/node_modules
	RECALL_HOSTS=$(abspath .venv/hosts/node_modules) unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/pytest tests/hosts/real/check_hosts.py'

.venv/hosts/node_modules: tests/hosts/real/package.json | $(BIN)/python
	mkdir -p $(@D) && cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund
	@touch $@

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
