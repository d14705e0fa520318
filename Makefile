PYTHON ?= python3
VENV ?= .venv
JOBS ?= 4
BIN := $(VENV)/bin
READY := $(VENV)/.ready
TORCH_PYTHON ?= .venv-torch/bin/python
BIOME := npx --yes @biomejs/biome@2.6.9
GENERATORS := $(VENV)/generators

.PHONY: install control-plane slurm generators torch demo demo-cluster demo-gate test proof lint bench site tables

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS) -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q closeknit deploy
	touch $@

demo: $(READY)
	$(BIN)/closeknit solve examples/demo.yaml --effort 1000

demo-cluster: $(READY)
	$(BIN)/python -m deploy.local.demo

demo-gate: $(READY)
	$(BIN)/python -m deploy.local.gate_demo

control-plane: $(READY)
	$(BIN)/python -m deploy.local.programs

slurm: $(READY)
	$(BIN)/python -m benchmarks.slurm.programs

# For the proofs alone, apart from the rest. They use only the CPU, whichever build pip's index offers.
torch:
	test -x $(TORCH_PYTHON) || $(PYTHON) -m venv .venv-torch
	$(TORCH_PYTHON) -c 'import torch' 2>/dev/null || $(TORCH_PYTHON) -m pip install --quiet torch==2.13.0

# Of clients, for the tests. They stand apart, since their pins differ from ours. Without npm, one test skips.
generators: $(GENERATORS)/bin/openapi-python-client $(GENERATORS)/node_modules/.bin/tsc

$(GENERATORS)/bin/openapi-python-client: | $(READY)
	$(BIN)/python -m venv --without-pip $(GENERATORS)
	$(BIN)/python -m pip --python $(GENERATORS)/bin/python install --quiet openapi-python-client==0.29.1

$(GENERATORS)/node_modules/.bin/tsc: | $(GENERATORS)/bin/openapi-python-client
	-npm install --silent --no-save --no-package-lock --prefix $(GENERATORS) \
		openapi-typescript@7.13.0 openapi-fetch@0.17.0 typescript@5.9.3

test: control-plane slurm generators
	$(BIN)/pytest -q --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder

proof: control-plane torch
	TORCH_PYTHON=$(TORCH_PYTHON) $(BIN)/pytest -q -m proof --hypothesis-profile proof

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) check --error-on-warnings

site: $(READY)
	$(BIN)/python -m manual.sources
	$(BIN)/mkdocs build

tables: $(READY)
	$(BIN)/python -m manual.tables

bench: $(READY)
	$(BIN)/python -m benchmarks.rounds $(ARGS)
