# Builds the core's unit tests, and the module through which pytest calls the picture converter.
# Run from the project's root, as `make test-core` does.
PYTHON ?= python3
BUILD ?= build/core

TESTS := tests/core/main.cpp $(wildcard tests/core/test_*.cpp)
BINDING := tests/core/image_binding.cpp
objects = $(patsubst %.cpp,$(BUILD)/%.o,$(1))

.PHONY: all always
.DELETE_ON_ERROR:

all: $(BUILD)/image_binding.so $(BUILD)/unit_tests
	@:

include $(BUILD)/settings.mk $(BUILD)/objects.mk
-include $(patsubst %.cpp,$(BUILD)/%.d,$(TESTS) $(BINDING))

# Replaced only when it differs, and then everything is rebuilt.
$(BUILD)/settings.mk: always
	@mkdir -p $(@D)
	@$(PYTHON) build_support/core_test_settings.py >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# The extension's own objects, so that the core is compiled once. Their names are hashes.
$(BUILD)/objects.mk: always | $(BUILD)/settings.mk
	@$(PYTHON) build_support/core_test_settings.py --objects >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/image_binding.so: $(call objects,$(BINDING)) $(BUILD)/objects.mk
	@echo "Linking $@"
	@$(CXX) -shared $< $(CORE_OBJECTS) $(LINK_FLAGS) -o $@

$(BUILD)/unit_tests: $(call objects,$(TESTS)) $(BUILD)/objects.mk
	@echo "Linking $@"
	@$(CXX) $(filter %.o,$^) $(CORE_OBJECTS) $(LINK_FLAGS) -o $@

# Optimising the tests themselves would take far longer than it saves.
$(BUILD)/%.o: %.cpp $(BUILD)/settings.mk tests/core/Makefile
	@echo "Compiling $<"
	@mkdir -p $(@D)
	@$(CXX) $(COMPILE_FLAGS) -O0 $(FFMPEG_FLAG) -MMD -MP -c $< -o $@
