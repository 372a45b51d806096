PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/ready
WITH_TESTS := PYTHONPATH=tests:vision/scripts $(BIN)/python

.PHONY: test lint corpus hosts bench lines demo examples

test: $(READY)
	$(BIN)/python -m pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The public test images: ../shared/corpus, or the folder named by CORPUS.
corpus: $(READY)
	$(BIN)/python -m pytest -q -n auto -m corpus

# The real Claude Code, Codex and opencode, installed with npm.
hosts: $(READY)
	$(BIN)/python -m pytest -q -m hosts tests/hosts

# `make bench ONLY=see` runs one.
bench: $(READY)
	$(WITH_TESTS) -m bench $(ONLY)

demo:
	$(PYTHON) examples/demo.py

# These two ask the model named by VISION_BASE_URL and VISION_MODEL.
lines: $(READY)
	$(WITH_TESTS) -m bench.lines_read

examples:
	$(PYTHON) examples/record.py

$(READY): tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r tests/requirements.txt
	touch $@
