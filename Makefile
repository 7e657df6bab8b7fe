PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
NPM := npm --prefix frontend
FRONTEND := $(shell find frontend/src -type f) frontend/vite.config.ts
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
# One test process for each core. Each has one compute thread, since OpenMP threads spin while they wait.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

.PHONY: serve test quick release-check lint format types lock setup services toolchain
.NOTPARALLEL:

serve: setup
	$(BIN)/anchorscope serve

# `services` comes first, so that a missing program is reported before the long installation.
test: services lint
	$(PYTEST) -m "not release"

quick: setup
	$(PYTEST) -m "not slow"

release-check: services setup
	$(BIN)/pytest -m release

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports
	$(BIN)/python scripts/write_schema.py > .venv/openapi.json
	$(NPM) run types -- --check || { echo "Run 'make types'."; exit 1; }
	$(NPM) run check

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(NPM) run format

types: .venv/installed frontend/node_modules/.package-lock.json
	$(BIN)/python scripts/write_schema.py > .venv/openapi.json
	$(NPM) run types

# It does not use .venv, which cannot be installed while the lock contradicts pyproject.toml.
lock: toolchain
	$(PYTHON) scripts/update_lock.py

services: toolchain
	$(PYTHON) scripts/install_services.py

# Where PYTHONDONTWRITEBYTECODE is set, every command and worker would otherwise compile the sources again.
setup: toolchain .venv/installed frontend/static/manifest.json
	$(BIN)/python -m compileall -q anchorscope app worker

toolchain:
	@command -v $(PYTHON) > /dev/null || { echo "$(PYTHON) is needed. Install it, or give its path: make PYTHON=PATH"; exit 1; }
	@command -v npm > /dev/null || { echo "Node.js 26 or newer, with npm, is needed to build the frontend."; exit 1; }

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv --clear .venv
	$(PIP_INSTALL) --upgrade pip
	$(BIN)/python scripts/install_torch.py requirements.lock
	$(PIP_INSTALL) --build-constraint requirements.lock --editable '.[dev]'
	touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	$(NPM) ci

frontend/static/manifest.json: frontend/node_modules/.package-lock.json $(FRONTEND)
	$(NPM) run build
