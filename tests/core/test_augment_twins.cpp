// Each SIMD kernel of augmentation gives the bytes of its portable twin, and writes nowhere else.
// Inputs have exactly the size that a kernel may read, so that the sanitized build sees an
// overread.
#include <doctest/doctest.h>

#include <random>
#include <string>

#include "augment/augment.h"
#include "augment/kernels.h"
#include "guarded.h"
#include "twins.h"

namespace avdec {
namespace {

// Past two of the longest vectors, so every remainder occurs with none, one and two whole ones.
constexpr int kLongestCount = 2 * 64 + 3;

template <typename T = uint8_t>
Buffer<T> noise(size_t count) {
  static std::mt19937 random;
  Buffer<T> values(count);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

// Noise, and the black and white that make the largest sums.
std::vector<Buffer<uint8_t>> inputs_of(size_t count) {
  Buffer<uint8_t> extremes = noise(count);
  for (uint8_t& value : extremes) value = value < 128 ? 0 : 255;
  return {noise(count), extremes, Buffer<uint8_t>(count, 255)};
}

template <typename Byte>
std::array<Byte*, 3> planes_in(Byte* bytes, int stride) {
  return {bytes, bytes + stride, bytes + 2 * stride};
}

// `call(kernels, output)` fills `count` values.
template <typename T, typename Call>
void check_sets(size_t count, Call call) {
  avdec::check_twins<T>(count, count % 61, call);
}

template <typename T = uint8_t, typename Call>
void check_twins(size_t count, Call call) {
  check_sets<T>(count, [&](const Kernels& kernels, T* output) {
    call(augment_kernels_for(kernels), output);
  });
}

template <typename Check>
void for_each_count(Check check) {
  for (int count = 0; count <= kLongestCount; ++count) {
    CAPTURE(count);
    check(count);
  }
}

// Those that overshoot most, a lopsided cubic, a linear one and no change.
constexpr TapWeights kWeights[] = {{-2048, 10240, 10240, -2048},
                                   {-2304, 14592, 4864, -768},
                                   {0, 5461, 10923, 0},
                                   {0, 16384, 0, 0}};

TEST_SUITE_BEGIN("augment twins");

TEST_CASE("each instruction set has kernels of its own") {
  for (const Kernels* kernels : usable_kernels()) {
    CHECK(std::string(augment_kernels_for(*kernels).name) == std::string(kernels->name));
  }
}

TEST_CASE("look_up") {
  for_each_count([](int count) {
    ToneTable table;
    std::ranges::copy(noise(table.size()), table.begin());
    const auto values = noise(count);
    check_twins(count, [&](const AugmentKernels& kernels, uint8_t* output) {
      std::ranges::copy(values, output);
      kernels.look_up(output, count, table);
    });
  });
}

TEST_CASE("summarize") {
  for_each_count([](int count) {
    for (const auto& values : inputs_of(count)) {
      check_twins<uint64_t>(3, [&](const AugmentKernels& kernels, uint64_t* output) {
        const auto [lowest, highest, sum] = kernels.summarize(values.data(), count);
        std::ranges::copy(std::array<uint64_t, 3>{lowest, highest, sum}, output);
      });
    }
  });
}

TEST_CASE("make_gray") {
  for_each_count([](int count) {
    for (const auto& bytes : inputs_of(3 * count)) {
      check_twins(count, [&](const AugmentKernels& kernels, uint8_t* gray) {
        kernels.make_gray(gray, planes_in(bytes.data(), count).data(), count);
      });
    }
  });
}

TEST_CASE("blend") {
  for_each_count([](int count) {
    const auto values = noise(count), bases = noise(count);
    for (const float factor : {0.f, 0.1f, 0.37f, 1.f, 1.9f, 256.f}) {
      check_twins(count, [&](const AugmentKernels& kernels, uint8_t* output) {
        std::ranges::copy(values, output);
        kernels.blend(output, bases.data(), count, factor);
      });
    }
  });
}

TEST_CASE("smooth") {
  for_each_count([](int count) {
    const int stride = 3 + count % 70;
    for (const auto& values : inputs_of(count + 2 * (stride + 1))) {
      check_twins(count, [&](const AugmentKernels& kernels, uint8_t* target) {
        kernels.smooth(target, values.data() + stride + 1, stride, count);
      });
    }
  });
}

TEST_CASE("turn_hue") {
  for_each_count([](int count) {
    for (const auto& bytes : inputs_of(3 * count + 2)) {
      for (const float turns : {-0.5f, -0.113f, 0.f, 1 / 6.f, 0.25f, 0.5f}) {
        check_twins(bytes.size(), [&](const AugmentKernels& kernels, uint8_t* output) {
          std::ranges::copy(bytes, output);
          kernels.turn_hue(planes_in(output, count + 1).data(), count, turns);
        });
      }
    }
  });
}

TEST_CASE("weigh_taps") {
  for_each_count([](int count) {
    for (const int tap_stride : {1, count + 4}) {
      for (const auto& values : inputs_of(count + 3 * tap_stride)) {
        for (const TapWeights& weights : kWeights) {
          check_twins(count, [&](const AugmentKernels& kernels, uint8_t* target) {
            kernels.weigh_taps(target, values.data(), tap_stride, count, weights);
          });
        }
      }
    }
  });
}

TEST_CASE("weigh_squares") {
  for_each_count([](int count) {
    const int width = 4 + count % 9, height = 4 + count % 5, area = width * height;
    Buffer<int32_t> corners;
    Buffer<SquareWeights> weights;
    for (const uint32_t bits : noise<uint32_t>(count)) {
      corners.push_back((bits >> 4) % (height - 3) * width + (bits >> 16) % (width - 3));
      weights.push_back({kWeights[bits % 4], kWeights[bits / 4 % 4]});
    }
    for (const auto& bytes : inputs_of(3 * area)) {
      Buffer<uint32_t> pixels(area);
      kPortableAugmentKernels.join_pixels(pixels.data(), planes_in(bytes.data(), area).data(),
                                          area);
      check_twins<uint32_t>(count, [&](const AugmentKernels& kernels, uint32_t* target) {
        kernels.weigh_squares(target, {pixels.data(), width, corners.data(), weights.data()},
                              count);
      });
    }
  });
}

TEST_CASE("join_pixels, split_pixels and join_rgb") {
  for_each_count([](int count) {
    const auto bytes = noise(3 * count);
    const auto planes = planes_in(bytes.data(), count);
    check_twins<uint32_t>(count, [&](const AugmentKernels& kernels, uint32_t* pixels) {
      kernels.join_pixels(pixels, planes.data(), count);
    });
    check_twins(3 * count, [&](const AugmentKernels& kernels, uint8_t* rgb) {
      kernels.join_rgb(rgb, planes.data(), count);
    });
    const auto pixels = noise<uint32_t>(count);
    check_twins(3 * count + 2, [&](const AugmentKernels& kernels, uint8_t* output) {
      kernels.split_pixels(planes_in(output, count + 1).data(), pixels.data(), count);
    });
  });
}

TEST_CASE("whole clips") {
  using enum OperationKind;
  const Operation operations[] = {
      {kAutoContrast},       {kEqualize},          {kPosterize, 3},
      {kContrast, 1.7},      {kSaturation, 0.3},   {kSharpness, 1.9},
      {kHue, -0.2},          {kRotate, 29, true},  {kRotate, -7},
      {kShearX, -0.3, true}, {kShearY, 0.3, true}, {kShearY, -0.11},
      {kTranslateX, 0.45},   {kTranslateX, -1e30}, {kTranslateY, -0.2, true}};
  constexpr int kFrames = 2;
  for (const FrameShape shape : {FrameShape{3, 1, 1},
                                 {1, 1, 70},
                                 {3, 70, 1},
                                 {3, 2, 3},
                                 {1, 3, 3},
                                 {3, 17, 67},
                                 {1, 67, 33},
                                 {3, 131, 19}}) {
    const auto frames = noise(kFrames * shape.frame_bytes());
    const Erasure corner{{shape.width / 2, shape.height / 2, (shape.width + 1) / 2, 1}, 7};
    for (const Operation& operation : operations) {
      INFO(shape.width, "x", shape.height, ", operation ", &operation - operations);
      const ptrdiff_t plane_bytes = 2 * shape.plane_bytes();
      const OutputFormat format{.color = shape.channels == 1 ? Color::kGray : Color::kBgr,
                                .type = SampleType::kFloat16,
                                .plane_stride = operation.is_bicubic ? plane_bytes : 0};
      check_sets<uint8_t>(2 * frames.size(), [&](const Kernels& kernels, uint8_t* output) {
        Buffer<uint8_t> clip = frames;
        augment_clip({output, shape.channels * plane_bytes, format}, clip.data(), kFrames, shape,
                     {{operation}, {corner}}, kernels);
      });
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
