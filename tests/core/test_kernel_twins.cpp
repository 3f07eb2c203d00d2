// Each SIMD kernel gives the bytes of its portable twin, and writes nowhere else. Inputs have
// exactly the size that a kernel may read, so that the sanitized build sees an overread.
#include <doctest/doctest.h>

#include <array>
#include <random>
#include <string>

#include "guarded.h"
#include "image/color.h"
#include "image/kernels.h"
#include "twins.h"

namespace avdec {
namespace {

// Past two of the longest vectors, so every remainder occurs with none, one and two whole ones.
constexpr int kLongestWidth = 2 * 64 + 3;

template <typename T>
Buffer<T> noise(size_t count) {
  static std::mt19937 random;
  Buffer<T> values(count);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

// Levels of 0 to 255, whose results do not saturate as nearly all those of noise do.
Buffer<Level> ordinary_levels(size_t count) {
  Buffer<Level> levels = noise<Level>(count);
  for (Level& level : levels) level &= (256 << kLevelBits) - 1;
  return levels;
}

// Three planes of each kind.
std::vector<Buffer<Level>> planes_of(size_t count) {
  Buffer<Level> extremes = noise<Level>(3 * count);
  for (Level& level : extremes) level = level < 0 ? INT16_MIN : INT16_MAX;
  return {ordinary_levels(3 * count), noise<Level>(3 * count), extremes};
}

std::vector<YuvMatrix> matrices() {
  return {yuv_matrix({.matrix = AVCOL_SPC_BT470BG}), yuv_matrix({.matrix = AVCOL_SPC_BT2020_NCL}),
          yuv_matrix({.matrix = AVCOL_SPC_BT709, .full_range = true}), yuv_matrix({})};
}

TEST_SUITE_BEGIN("kernel twins");

TEST_CASE("there is a set of SIMD kernels to compare") {
  CHECK(usable_kernels().back() == &kPortableKernels);
#if defined(__x86_64__)
  CHECK((usable_kernels().size() > 1) == (__builtin_cpu_supports("sse4.2") != 0));
#elif defined(__AARCH64EL__)
  CHECK(usable_kernels().size() == 2);
#endif
}

TEST_CASE("convert_row") {
  for (const YuvMatrix& matrix : matrices()) {
    for (int width = 0; width <= kLongestWidth; ++width) {
      CAPTURE(width);
      const auto y = noise<uint8_t>(width);
      const auto u = noise<uint8_t>((width + 1) / 2), v = noise<uint8_t>((width + 1) / 2);
      check_twins<uint8_t>(3 * width, width % 61, [&](const Kernels& kernels, uint8_t* rgb) {
        kernels.convert_row(rgb, y.data(), u.data(), v.data(), width, matrix);
      });
    }
  }
}

TEST_CASE("transpose_bytes") {
  for (const int width : {1, 15, 16, 17, 31, 33, 48}) {
    for (const int height : {1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 131}) {
      CAPTURE(width);
      CAPTURE(height);
      const int source_stride = width + 3, target_stride = height + 5;
      const auto source = noise<uint8_t>((height - 1) * source_stride + width);
      check_twins<uint8_t>(width * target_stride, 1, [&](const Kernels& kernels, uint8_t* target) {
        kernels.transpose_bytes(target, target_stride, source.data(), source_stride, width, height);
      });
    }
  }
}

TEST_CASE("filter_rows") {
  for (const int sample_bytes : {1, 2}) {
    for (int samples = 1; samples <= kLongestWidth + 256; samples += samples < 140 ? 1 : 29) {
      CAPTURE(sample_bytes);
      CAPTURE(samples);
      const int pairs = 1 + samples % 5;
      std::vector<Buffer<uint8_t>> rows;
      std::vector<const uint8_t*> starts;
      for (int tap = 0; tap < 2 * pairs; ++tap) {
        starts.push_back(rows.emplace_back(noise<uint8_t>(samples * sample_bytes)).data());
      }
      const auto weights = noise<int16_t>(2 * pairs);
      // Most sums saturate with the first shift, and none with the last.
      for (const int shift : {8 * sample_bytes - 2, 8 * sample_bytes + 3}) {
        const RowWindow window{starts.data(),     weights.data(), pairs,
                               sample_bytes == 2, shift,          4096};
        check_twins<Level>(samples, samples % 7, [&](const Kernels& kernels, Level* sum) {
          kernels.filter_rows(sum, window, samples);
        });
      }
    }
  }
}

TEST_CASE("filter_bytes") {
  for (int samples = 1; samples <= kLongestWidth + 64; ++samples) {
    CAPTURE(samples);
    const int pairs = 1 + samples % 5;
    std::vector<Buffer<uint8_t>> rows;
    std::vector<const uint8_t*> starts;
    for (int tap = 0; tap < 2 * pairs; ++tap) {
      starts.push_back(rows.emplace_back(noise<uint8_t>(samples)).data());
    }
    const auto weights = noise<int16_t>(2 * pairs);
    for (const int shift : {6, 14, 16, 22}) {
      const RowWindow window{starts.data(), weights.data(), pairs, false, shift, 0};
      check_twins<uint8_t>(samples, samples % 7, [&](const Kernels& kernels, uint8_t* sum) {
        kernels.filter_bytes(sum, window, samples);
      });
    }
  }
}

TEST_CASE("transpose_strip") {
  for (const int channels : {1, 3}) {
    for (const int width : {kColumnMultiple, 2 * kColumnMultiple, 5 * kColumnMultiple}) {
      CAPTURE(channels);
      CAPTURE(width);
      const auto strip = noise<Level>(kStripRows * width * channels);
      const int channel_stride = (width + 2) * kStripRows;
      check_twins<Level>(channels * channel_stride, 0, [&](const Kernels& kernels, Level* columns) {
        kernels.transpose_strip(columns, channel_stride, strip.data(), width, channels);
      });
    }
  }
}

TEST_CASE("filter_columns") {
  for (const Interpolation interpolation : {Interpolation::kBilinear, Interpolation::kBicubic}) {
    for (const int length : {1, 2, 17, 100, 641}) {
      for (const int outputs : {1, 7, 16, 33, 150}) {
        CAPTURE(length);
        CAPTURE(outputs);
        const Axis axis{.length = length, .outputs = outputs, .reversed = outputs == 33};
        const Filter filter = align_pairs(make_filter(axis, interpolation), kColumnMultiple);
        const auto columns =
            noise<Level>((std::ranges::max(filter.first) + filter.stride) * kStripRows);
        check_twins<Level>(filter.first.size() * kStripRows, 0,
                           [&](const Kernels& kernels, Level* plane) {
                             kernels.filter_columns(plane, columns.data(), filter);
                           });
      }
    }
  }
}

constexpr size_t kMergedCount = 7 * kColumnMultiple * kStripRows;

TEST_CASE("merge_rgb") {
  for (const Buffer<Level>& planes : planes_of(kMergedCount)) {
    check_twins<uint32_t>(kMergedCount, 0, [&](const Kernels& kernels, uint32_t* pixels) {
      kernels.merge_rgb(pixels, planes.data(), kMergedCount);
    });
  }
}

TEST_CASE("merge_yuv") {
  for (const Buffer<Level>& planes : planes_of(kMergedCount)) {
    for (const YuvMatrix& matrix : matrices()) {
      for (const Rounding& rounding : {Rounding{}, Rounding{-1, {5, -3, 12}}}) {
        check_twins<uint32_t>(kMergedCount, 0, [&](const Kernels& kernels, uint32_t* pixels) {
          kernels.merge_yuv(pixels, planes.data(), kMergedCount, matrix, rounding);
        });
      }
    }
  }
}

TEST_CASE("merge_hdr") {
  for (const auto transfer : {AVCOL_TRC_SMPTE2084, AVCOL_TRC_ARIB_STD_B67}) {
    const ToneMap tone_map({.matrix = AVCOL_SPC_BT2020_NCL, .transfer = transfer}, 10);
    for (const Buffer<Level>& planes : planes_of(kMergedCount)) {
      check_twins<uint32_t>(kMergedCount, 0, [&](const Kernels& kernels, uint32_t* pixels) {
        kernels.merge_hdr(pixels, planes.data(), kMergedCount, tone_map);
      });
    }
  }
}

TEST_CASE("transpose_pixels") {
  for (const int width : {kColumnMultiple, 2 * kColumnMultiple, 5 * kColumnMultiple}) {
    CAPTURE(width);
    const auto columns = noise<uint32_t>(width * kStripRows);
    check_twins<uint32_t>(columns.size(), 0, [&](const Kernels& kernels, uint32_t* rows) {
      kernels.transpose_pixels(rows, columns.data(), width);
    });
  }
}

TEST_CASE("pack_pixels") {
  for (int width = 1; width <= kLongestWidth; ++width) {
    CAPTURE(width);
    const int height = 1 + width % 3;
    const int pixel_stride = round_up(width, kColumnMultiple), rgb_stride = 3 * width + width % 4;
    const auto pixels = noise<uint32_t>(height * pixel_stride);
    check_twins<uint8_t>(
        height * rgb_stride, width % 61, [&](const Kernels& kernels, uint8_t* rgb) {
          kernels.pack_pixels(rgb, rgb_stride, pixels.data(), pixel_stride, width, height);
        });
  }
}

TEST_CASE("split_rgb and swap_red_blue") {
  for (int width = 0; width <= kLongestWidth; ++width) {
    CAPTURE(width);
    const auto rgb = noise<uint8_t>(3 * width);
    check_twins<uint8_t>(3 * width + 2, width % 61, [&](const Kernels& kernels, uint8_t* output) {
      uint8_t* const planes[] = {output, output + width + 1, output + 2 * width + 2};
      kernels.split_rgb(planes, rgb.data(), width);
    });
    check_twins<uint8_t>(3 * width, width % 61, [&](const Kernels& kernels, uint8_t* output) {
      std::ranges::copy(rgb, output);
      kernels.swap_red_blue(output, width);
    });
  }
}

// From a little below 0 to a little above `highest`.
Buffer<float> float_noise(size_t count, float highest) {
  Buffer<float> values;
  for (const uint16_t bits : noise<uint16_t>(count))
    values.push_back((bits / 60000.f - 0.04f) * highest);
  return values;
}

TEST_CASE("weigh_rows") {
  for (const int sample_bytes : {1, 2}) {
    for (int samples = 1; samples <= kLongestWidth; ++samples) {
      CAPTURE(sample_bytes);
      CAPTURE(samples);
      const int taps = 1 + samples % 5, stride = samples * sample_bytes + 3;
      const auto rows = noise<uint8_t>(taps * stride - 3);
      const auto weights = float_noise(taps, 1);
      const FloatWindow window{rows.data(), stride, weights.data(), taps, sample_bytes == 2};
      check_twins<float>(samples, samples % 7, [&](const Kernels& kernels, float* sum) {
        kernels.weigh_rows(sum, window, samples);
      });
    }
  }
}

TEST_CASE("transpose_floats") {
  for (const int width : {kColumnMultiple, 5 * kColumnMultiple}) {
    for (const int height : {kColumnMultiple, 3 * kColumnMultiple}) {
      const auto source = float_noise(width * height, 255);
      check_twins<float>(source.size(), 0, [&](const Kernels& kernels, float* target) {
        kernels.transpose_floats(target, source.data(), width, height);
      });
    }
  }
}

TEST_CASE("weigh_columns") {
  for (const int length : {1, 2, 17, 641}) {
    for (const int outputs : {1, 7, 33, 150}) {
      const Filter filter =
          make_filter({.length = length, .outputs = outputs}, Interpolation::kBicubic);
      const auto columns = float_noise(length * kStripRows, 255);
      const auto weights = float_noise(filter.weights.size(), 1);
      check_twins<float>(outputs * kStripRows, 0, [&](const Kernels& kernels, float* plane) {
        kernels.weigh_columns(plane, columns.data(), filter, weights.data());
      });
    }
  }
}

TEST_CASE("mix_planes") {
  const FrameFormat format{.pixel_format = AV_PIX_FMT_YUV420P10, .matrix = AVCOL_SPC_BT709};
  for (const ColorMix& mix : {mix_to_rgb(format), mix_to_luma(format), mix_to_codes(12)}) {
    const auto levels = float_noise(mix.planes * kMergedCount, 255);
    check_twins<float>(levels.size(), 0, [&](const Kernels& kernels, float* planes) {
      std::ranges::copy(levels, planes);
      kernels.mix_planes(planes, kMergedCount, mix);
    });
  }
}

TEST_CASE("map_tones") {
  for (const auto transfer : {AVCOL_TRC_SMPTE2084, AVCOL_TRC_ARIB_STD_B67}) {
    const ToneMap tone_map({.matrix = AVCOL_SPC_BT2020_NCL, .transfer = transfer}, 10, UINT16_MAX);
    const auto levels = float_noise(3 * kMergedCount, 255);
    check_twins<float>(levels.size(), 0, [&](const Kernels& kernels, float* planes) {
      std::ranges::copy(levels, planes);
      kernels.map_tones(planes, kMergedCount, tone_map);
    });
  }
}

TEST_CASE("interleave_floats") {
  for (int width = 0; width <= 40; ++width) {
    const auto red = float_noise(width, 1), green = float_noise(width, 1),
               blue = float_noise(width, 1);
    const float* const planes[] = {red.data(), green.data(), blue.data()};
    check_twins<float>(3 * width, width % 7, [&](const Kernels& kernels, float* pixels) {
      kernels.interleave_floats(pixels, planes, width);
    });
  }
}

TEST_CASE("split_floats") {
  for (int width = 0; width <= 40; ++width) {
    const auto pixels = float_noise(3 * width, 255);
    check_twins<float>(3 * width, width % 7, [&](const Kernels& kernels, float* red) {
      float* const planes[] = {red, red + width, red + 2 * width};
      kernels.split_floats(planes, pixels.data(), width);
    });
  }
}

TEST_CASE("copy_tile") {
  constexpr int kRows = 3;
  for (int row_bytes = 0; row_bytes <= kLongestWidth; ++row_bytes) {
    const int source_stride = row_bytes + 5;
    const auto source = noise<uint8_t>((kRows - 1) * source_stride + row_bytes);
    for (const int gap : {0, 3, kCacheLineBytes}) {
      for (const int misalignment : {0, 16}) {
        CAPTURE(row_bytes);
        const int stride = row_bytes + gap;
        check_twins<uint8_t>(
            kRows * stride, misalignment, [&](const Kernels& kernels, uint8_t* target) {
              kernels.copy_tile(target, stride,
                                {source.data(), source_stride, row_bytes, kRows, 4096});
            });
      }
    }
  }
}

TEST_CASE("store_bytes and store_floats") {
  using enum SampleType;
  for (const SampleType type : {kUint8, kUint16, kFloat32, kFloat16, kBfloat16}) {
    // Halves, which test the rounding; float16's subnormals; and more than any narrow type holds.
    for (const auto factors : {std::array{0.5f, 1.f, 1.5f}, std::array{1e-7f, 0.0171f, 300.f}}) {
      Scaling scaling{.type = type};
      for (int i = 0; i < Scaling::kLength; ++i) {
        scaling.factors[i] = factors[i % 3];
        scaling.offsets[i] = -2.f * (i % 3);
      }
      for (int count = 0; count <= kLongestWidth; ++count) {
        CAPTURE(static_cast<int>(type));
        CAPTURE(count);
        const auto bytes = noise<uint8_t>(count);
        const auto floats = float_noise(count, 255);
        const size_t size = count * bytes_of(type);
        check_twins<uint8_t>(size, count % 61, [&](const Kernels& kernels, uint8_t* target) {
          kernels.store_bytes(target, bytes.data(), count, scaling);
        });
        check_twins<uint8_t>(size, count % 61, [&](const Kernels& kernels, uint8_t* target) {
          kernels.store_floats(target, floats.data(), count, scaling);
        });
      }
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
