PYTHON ?= python3
# One tested version, installed first. Where PyPI's build brings CUDA, TORCH_INDEX can name an index of CPU builds.
TORCH := torch==2.13.0
PIP := .venv/bin/python -m pip install --quiet --disable-pip-version-check

export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin:/usr/sbin

.PHONY: run test lint tools

run: .venv/.installed
	.venv/bin/cldssm serve $(ARGS)

test: lint tools
	.venv/bin/pytest $(ARGS)

lint: .venv/.installed-dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

tools:
	sh scripts/install-test-tools.sh

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) $(TORCH)
	$(PIP) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) --editable '.[dev]'
	touch $@
