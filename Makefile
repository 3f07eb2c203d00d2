# Each target sets up what it needs in .venv. CONTRIBUTING.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := pyproject.toml setup.py $(shell find csrc build_support -name '*.cpp' -o -name '*.h' -o -name '*.py')
PYTEST := $(BIN)/python -m pytest -q -n 2
THREADED_TESTS := $(patsubst %,tests/%.py,session/test_workers base/test_limits sources/test_local \
	loading/test_loader video/test_costs video/test_damage video/test_property)
QUICK_TESTS := $(addprefix tests/,api jobs loading package session sources audio/test_clock.py \
	audio/test_ranges.py preencode/test_entries.py video/test_codecs.py video/test_property.py) \
	--ignore tests/jobs/test_fuzz_readers.py --ignore tests/session/test_lifetimes.py

.PHONY: demo check test test-core lint bench sanitize sanitize-threads fuzz wheel-test clean

demo: $(VENV)/built
	@printf '\n== Decoding the sample videos into a Qwen-VL cache\n'
	$(BIN)/avdec preencode tests/data/samples --output_dir out/demo --num_workers 2
	$(BIN)/avdec status out/demo
	@printf '\n== Drawing the frames and the sound of one video\n'
	$(BIN)/avdec sheet tests/data/samples/pattern.mkv -o out/pattern.png
	@printf '%s\n' '' '== What to try next' \
		'Look at out/pattern.png.' \
		'Follow docs/tutorial.md, from a file to a trained model in ten minutes.' \
		'See what a video of your own holds:  $(BIN)/avdec probe VIDEO' \
		'Load random clips from a folder:     $(BIN)/python examples/dataloader.py FOLDER'

check: lint
	$(PYTEST) -m 'not integration' $(QUICK_TESTS) $(ARGS)

test: lint test-core
	$(PYTEST) $(ARGS)

test-core: $(VENV)/built-with-tools
	@AVDEC_STRICT=1 $(MAKE) --no-print-directory -j$$(nproc) -f tests/core/Makefile PYTHON=$(BIN)/python
	build/core/unit_tests

lint: $(VENV)/built-with-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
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
	@echo '== Making a Python environment in $(VENV)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(CORE) | $(BIN)/python
	@echo '== Installing PyTorch and av, and compiling avdec. The first time takes several minutes.'
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/built-with-tools: $(CORE) | $(BIN)/python
	@echo '== Installing the tools, and compiling avdec. The first time takes several minutes.'
	AVDEC_STRICT=1 $(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/built
