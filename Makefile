# Each target sets up what it needs in .venv. CONTRIBUTING.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := pyproject.toml setup.py $(shell find csrc build_support -name '*.cpp' -o -name '*.h' -o -name '*.py')
PYTEST := $(BIN)/python -m pytest -q -n 2
THREADED_TESTS := $(patsubst %,tests/test_%.py,workers limits sources video_costs video_damage video_property)

.PHONY: demo test test-core lint bench sanitize sanitize-threads fuzz wheel-test clean

demo: $(VENV)/built
	$(BIN)/avdec preencode tests/data/samples --output_dir out/demo --num_workers 2
	$(BIN)/avdec status out/demo
	@find out/demo -name 'video_*' | sort

test: lint test-core
	$(PYTEST) $(ARGS)

test-core: $(VENV)/built-with-tools
	@AVDEC_STRICT=1 $(MAKE) --no-print-directory -j$$(nproc) -f tests/core/Makefile PYTHON=$(BIN)/python
	build/core/unit_tests

lint: $(VENV)/built-with-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find csrc fuzz tests/core -name '*.cpp' -o -name '*.h' | xargs $(BIN)/clang-format --dry-run --Werror

bench: $(VENV)/built-with-tools
	$(BIN)/python -m benchmarks $(ARGS)

sanitize: $(VENV)/built-with-tools
	PYTHON=$(BIN)/python build_support/sanitize.sh $(ARGS)

# ThreadSanitizer cannot follow a fork once there are threads.
sanitize-threads: $(VENV)/built-with-tools
	SANITIZERS=thread PYTHON=$(BIN)/python build_support/sanitize.sh $(THREADED_TESTS) \
		-k 'not fork and not data_loader and not new_processes' $(ARGS)

fuzz: $(VENV)/built-with-tools
	$(BIN)/python fuzz/run.py $(ARGS)

wheel-test: $(VENV)/built-with-tools
	PYTHON=$(BIN)/python build_support/wheel_test.sh

clean:
	rm -rf $(VENV) build dist out src/*.egg-info src/avdec/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(CORE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/built-with-tools: $(CORE) | $(BIN)/python
	AVDEC_STRICT=1 $(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/built
