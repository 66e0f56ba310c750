PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PEERS := --peer-python .venv-peers/bin/python
BENCHMARKS := "pipeline $(PEERS)" "scoring $(PEERS)" kinds signals bridges dashboard api interfaces commands \
	"large_file --megabytes 2000" recovery

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/sigstream demo $(ARGS)

test: .venv/.installed-test lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A missed target fails it, but only once every figure has been printed.
bench: .venv/.installed-test .venv-peers/.installed
	@for run in $(BENCHMARKS); do echo "== $$run"; $(BIN)/python -m benchmarks.$$run || missed=1; done; exit $${missed:-0}

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	@touch $@ .venv/.installed

# The peers get an environment of their own, because aeon caps numba.
.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
