# Builds the core's unit tests, and the module through which pytest calls the picture converter.
# Run from the project's root, as `make test-core` does.
PYTHON ?= python3
BUILD ?= build/core

IMAGE := $(wildcard csrc/image/*.cpp) csrc/ffmpeg/api.cpp
UNITS := $(IMAGE) $(wildcard csrc/bitstream/*.cpp csrc/index/video_index*.cpp) \
	csrc/audio/audio_index.cpp csrc/ffmpeg/classifier_choice.cpp \
	$(patsubst %,csrc/video/%.cpp,damage_map plan pruning schedule)
TESTS := tests/core/main.cpp $(wildcard tests/core/test_*.cpp)
BINDING := tests/core/image_binding.cpp
objects = $(patsubst %.cpp,$(BUILD)/%.o,$(1))

.PHONY: all always
.DELETE_ON_ERROR:

all: $(BUILD)/image_binding.so $(BUILD)/unit_tests
	@:

include $(BUILD)/settings.mk
-include $(patsubst %.cpp,$(BUILD)/%.d,$(UNITS) $(TESTS) $(BINDING))

# Replaced only when it differs, and then everything is rebuilt.
$(BUILD)/settings.mk: always
	@mkdir -p $(@D)
	@$(PYTHON) build_support/core_test_settings.py >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/image_binding.so: $(call objects,$(IMAGE) $(BINDING))
	@echo "Linking $@"
	@$(CXX) -shared $^ $(LINK_FLAGS) -o $@

$(BUILD)/unit_tests: $(call objects,$(UNITS) $(TESTS))
	@echo "Linking $@"
	@$(CXX) $^ $(LINK_FLAGS) -o $@

# Optimising the tests themselves would take far longer than it saves.
$(BUILD)/tests/%.o: OWN_FLAGS = -O0 $(FFMPEG_FLAG)

# Not -MMD, which misses the SIMD kernels: Highway includes them from a system header.
$(BUILD)/%.o: %.cpp $(BUILD)/settings.mk tests/core/Makefile
	@echo "Compiling $<"
	@mkdir -p $(@D)
	@$(CXX) $(COMPILE_FLAGS) $(OWN_FLAGS) -MD -MP -c $< -o $@
