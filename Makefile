# Each target sets up .venv first. To choose the interpreter: make test PYTHON=python3.12
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests that hold kernels to their oracles.
KERNEL_TESTS := tests/ande/test_against_oracle.py tests/ande/test_counting.py \
	tests/combined/test_parts.py tests/combined/test_features.py tests/interactions/test_screen.py \
	tests/spectral/test_exact_methods.py tests/formulas tests/runtime/test_bounds.py
PYTEST := $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4

.PHONY: demo test bounds lint

demo: $(VENV)/.runtime
	$(BIN)/interplay demo

test: $(VENV)/.dev
	$(PYTEST) --dist=worksteal

# Checked kernels have a cache of their own. A file goes to one worker, so each compiles once.
bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 NUMBA_CACHE_DIR=$(VENV)/checked-kernels \
		$(PYTEST) --dist=loadfile $(KERNEL_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
