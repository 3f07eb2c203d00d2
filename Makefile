# Each target sets up what it needs in .venv. CONTRIBUTING.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := pyproject.toml setup.py $(shell find csrc build_support -name '*.cpp' -o -name '*.h' -o -name '*.py')
PACKAGE := MANIFEST.in NOTICE README.md \
	$(shell find notices src/avdec -type f ! -name '*.so' ! -name '*.pyc')
WHEEL_TOOLS := build/wheel-tools
# The tests' av has FFmpeg 8. The code for the others is compiled and tested in the wheels.
TEST_FFMPEG_MAJORS ?= 8
SAMPLE := $(if $(FULL),,--sample)
LIGHT := 'av>=15,<20' beautifulsoup4 numpy pillow tqdm typing_extensions
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist worksteal
THREADED_TESTS := $(patsubst %,tests/%.py,session/test_workers base/test_limits sources/test_local \
	loading/test_loader loading/test_prepared loading/test_stand_ins loading/test_wrappers \
	session/test_index_memory video/test_costs video/test_damage video/test_property)
QUICK_TESTS := $(addprefix tests/,api compat jobs loading package session sources audio/test_clock.py \
	audio/test_ranges.py preencode/test_entries.py video/test_codecs.py video/test_property.py) \
	--ignore tests/jobs/test_fuzz_readers.py --ignore tests/session/test_lifetimes.py

.PHONY: demo check test test-core lint docs bench sanitize sanitize-threads fuzz wheel test-wheels \
	wheel-test aarch64-test lgpl-test hosts bytecode clean

demo: $(VENV)/built
	@printf '\n== Decoding the sample videos into a Qwen-VL cache\n'
	$(BIN)/avdec preencode tests/data/samples --output_dir out/demo --num_workers 2
	$(BIN)/avdec status out/demo
	@printf '\n== Writing small copies of them to train on\n'
	$(BIN)/avdec pack tests/data/samples --output_dir out/copies --num_workers 2
	@printf '\n== Drawing the frames and the audio of one video\n'
	$(BIN)/avdec sheet tests/data/samples/pattern.mkv -o out/pattern.png
	@printf '%s\n' '' '== What to try next' \
		'Look at out/pattern.png.' \
		'See what a video of your own holds:  $(BIN)/avdec probe VIDEO' \
		'Add PyTorch, which the rest needs:   $(BIN)/pip install torch' \
		'Load random clips from a folder:     $(BIN)/python examples/dataloader.py FOLDER' \
		'Follow docs/tutorial.md, from a file to a trained model in ten minutes.'

check: lint test-core bytecode
	$(PYTEST) -m 'not integration' $(QUICK_TESTS) $(ARGS)

test: lint test-core bytecode
	$(PYTEST) $(ARGS)

test-core: $(VENV)/built-with-tools
	@AVDEC_STRICT=1 $(MAKE) --no-print-directory -j$$(nproc) -f tests/core/Makefile PYTHON=$(BIN)/python
	build/core/unit_tests

# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package anew.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q src/avdec

lint: $(VENV)/built-with-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python build_support/core_layers.py
	find csrc fuzz tests/core -name '*.cpp' -o -name '*.h' | xargs $(BIN)/clang-format --dry-run --Werror

docs: $(VENV)/built-with-tools
	$(BIN)/mkdocs build

bench: $(VENV)/built-with-tools
	$(BIN)/python -m benchmarks $(ARGS)

sanitize: $(VENV)/built-with-tools
	PYTHON=$(BIN)/python build_support/sanitize.sh @build_support/core_tests.txt $(SAMPLE) $(ARGS)

# ThreadSanitizer cannot follow a fork once there are threads.
sanitize-threads: $(VENV)/built-with-tools
	SANITIZERS=thread PYTHON=$(BIN)/python build_support/sanitize.sh $(THREADED_TESTS) \
		-k 'not fork and not data_loader and not new_processes' $(ARGS)

fuzz: $(VENV)/built-with-tools
	$(BIN)/python fuzz/run.py $(ARGS)

wheel: $(WHEEL_TOOLS)/built
	$(WHEEL_TOOLS)/bin/python build_support/manylinux.py $(ARGS)

test-wheels: build/test-wheels/built

wheel-test: test-wheels $(VENV)/built-with-tools
	PYTHON=$(BIN)/python build_support/wheel_test.sh $(SAMPLE) $(ARGS)

aarch64-test: $(WHEEL_TOOLS)/built
	PYTHON=$(WHEEL_TOOLS)/bin/python build_support/aarch64_test.sh $(ARGS)

lgpl-test: $(VENV)/built-with-tools
	PYTHON=$(BIN)/python build_support/lgpl_test.sh $(SAMPLE) $(ARGS)

hosts: build/hosts/built
	build/hosts/bin/python -m pytest -q tests/hosts/test_hosts.py $(ARGS)

clean:
	rm -rf $(VENV) build dist out src/*.egg-info src/avdec/*.so

$(BIN)/python:
	@echo '== Making a Python environment in $(VENV)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(CORE) | $(BIN)/python
	@echo '== Installing av and NumPy, and compiling avdec for that av. It takes a minute or two.'
	$(BIN)/python -m pip install --quiet $(LIGHT)
	rm -f src/avdec/*.so
	AVDEC_FFMPEG_MAJORS=$$($(BIN)/python build_support/headers.py --installed-major) \
		$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# Apart from $(VENV), so that wheels can be built while that is installed.
$(WHEEL_TOOLS)/built:
	$(PYTHON) -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/python -m pip install --quiet 'auditwheel>=6.4' 'build>=1.4' patchelf wheel \
		'py-rattler>=0.30,<0.31'
	touch $@

# av 19 needs Python 3.12.
build/test-wheels/built: export AVDEC_STRICT = 1
build/test-wheels/built: $(CORE) $(PACKAGE) | $(WHEEL_TOOLS)/built
	rm -rf $(@D)
	$(WHEEL_TOOLS)/bin/python build_support/manylinux.py --output $(@D) --python 3.12 \
		$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
	touch $@

build/hosts/built: $(CORE) tests/hosts/requirements.txt | $(WHEEL_TOOLS)/built
	PYTHON=$(WHEEL_TOOLS)/bin/python build_support/hosts_env.sh build/hosts
	touch $@

$(VENV)/built-with-tools: $(CORE) | $(BIN)/python
	@echo '== Installing the tools, and compiling avdec. The first time takes several minutes.'
	rm -f src/avdec/*.so
	AVDEC_STRICT=1 AVDEC_FFMPEG_MAJORS=$(TEST_FFMPEG_MAJORS) \
		$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/built
