PYTHON ?= python3
VENV ?= .venv
# One tested version, installed first. Where PyPI's build brings CUDA, TORCH_INDEX can name an index of CPU builds.
TORCH ?= torch==2.13.0
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

export PATH := $(BIN):$(PATH):$(CURDIR)/.tools/bin:/usr/sbin

.PHONY: run test test-lowest test-python313 pytest lint tools

run: $(VENV)/.installed
	$(BIN)/cldssm serve $(ARGS)

test: lint pytest

pytest: $(VENV)/.installed-dev tools
	$(BIN)/pytest $(ARGS)

# The suite with every dependency at the lowest version that pyproject.toml allows, and on Python 3.13.
test-lowest: VENV_LOWEST ?= .venv-lowest
test-lowest:
	$(MAKE) pytest VENV=$(VENV_LOWEST) PINS="$$($(PYTHON) scripts/lowest_versions.py)"

test-python313: VENV_313 ?= .venv-313
test-python313: PYTHON_313 ?= python3.13
test-python313:
	$(MAKE) pytest VENV=$(VENV_313) PYTHON=$(PYTHON_313)

lint: $(VENV)/.installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npm run --silent lint

tools:
	sh scripts/install-test-tools.sh

node_modules/.package-lock.json: package-lock.json | tools
	npm ci --silent --no-audit --no-fund

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(PIP) $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) $(TORCH)
	$(PIP) --editable . $(PINS)
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP) --editable '.[dev]' $(PINS)
	touch $@
