PYTHON ?= python3
BIN := .venv/bin

# The tests start hundreds of processes, which must not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: weights demo test lint wheel-check faults browser s3 cluster hosts llama

demo: .venv/base
	$(BIN)/recall index datasets/sample --store .demo
	$(BIN)/recall search "why did we drop Redis?" --limit 2 --store .demo

test: .venv/dev browser s3
	$(BIN)/pytest -n 2 --dist worksteal

faults: .venv/dev
	RECALL_FAULTS=long $(BIN)/pytest --hypothesis-profile=default \
		tests/faults tests/store tests/stores tests/pipeline tests/formats tests/readers tests/redaction tests/interfaces/test_openapi.py tests/integrations/test_langgraph.py

# The ranking's weights, from the sets in this repository and the stores that they pin. It takes some twenty minutes.
weights: .venv/dev
	$(BIN)/python -m recall.examples
	$(BIN)/recall-eval fit datasets/fit datasets/chats datasets/changes --out recall/data/weights.json

browser: .venv/dev
	.ci/install-chromium $(BIN)

# An S3 server for the tests of shared vectors. Without micromamba, they try only a folder.
s3: | $(BIN)/python
	-test -x .venv/s3/bin/weed || micromamba create --quiet --yes --prefix $(abspath .venv/s3) --channel conda-forge "seaweedfs>=4.18,<5"

# Ray across several hosts, which are network namespaces inside one that has no way out. It needs Linux and iproute2.
cluster: .venv/dev
	$(BIN)/python -c 'from indexer.embedding import *; load_embedder(DEFAULT_MODEL, download=True)'
	HF_HUB_OFFLINE=1 unshare --map-root-user --net --mount \
		sh -c 'mount -t tmpfs none /run && $(BIN)/pytest tests/vectors/check_cluster.py'

# The real agent CLIs, in a network namespace that has only loopback. It needs Linux on x86-64, and Node 20.
hosts: .venv/dev .venv/hosts/node_modules
	RECALL_HOSTS=$(abspath .venv/hosts/node_modules) unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/pytest tests/hosts/real/check_hosts.py'

.venv/hosts/node_modules: tests/hosts/real/package.json | $(BIN)/python
	mkdir -p $(@D) && cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund
	@touch $@

# The protocol of the user's models, against llama.cpp's server from conda-forge. It needs micromamba.
llama: .venv/dev .venv/llama
	$(BIN)/uv pip install --quiet --python $(BIN)/python "gguf>=0.19,<1"
	RECALL_LLAMA_SERVER=$(abspath .venv/llama/bin/llama-server) $(BIN)/pytest tests/llm/real/check_llama.py

.venv/llama: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge "llama.cpp=*=cpu*"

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

# pip takes several times as long as uv over these 190 packages. Wheels that pip would find on disk still count.
.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "uv>=0.13,<1"
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(addprefix --find-links=,$(PIP_FIND_LINKS)) \
		--editable ".[dev,eval,langchain,langgraph,llama-index,llm,openai-agents,ray,torch]"
	@touch $@ .venv/base
