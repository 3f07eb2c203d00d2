// The portable kernels give the values that the standards and plain arithmetic do.
#include <doctest/doctest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "guarded.h"
#include "image/color.h"
#include "image/kernels.h"

namespace avdec {
namespace {

const Kernels& kernels = kPortableKernels;

using Rgb = std::array<int, 3>;
using Levels = std::vector<Level>;
using Octets = std::vector<uint8_t>;

constexpr Level level(double value) {
  return static_cast<Level>(value * (1 << kLevelBits));
}

Rgb rgb_of(uint32_t pixel) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 4>>(pixel);
  return {bytes[0], bytes[1], bytes[2]};
}

// The equations of BT.709, for limited range.
std::array<double, 3> bt709(double y, double u, double v) {
  const double luma = (y - 16) / 219;
  const double red = luma + 1.5748 * (v - 128) / 224, blue = luma + 1.8556 * (u - 128) / 224;
  std::array rgb{red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue};
  for (double& value : rgb) value = std::clamp(255 * value, 0.0, 255.0);
  return rgb;
}

template <typename Check>
void for_many_colours(Check check) {
  for (int y = 0; y < 256; y += 17) {
    for (int u = 0; u < 256; u += 15) {
      for (int v = 0; v < 256; v += 15) {
        INFO("YUV ", y, " ", u, " ", v);
        check(y, u, v);
      }
    }
  }
}

TEST_SUITE_BEGIN("kernel values");

TEST_CASE("convert_row follows BT.709, less what rounding down three products loses") {
  const YuvMatrix matrix = yuv_matrix({.matrix = AVCOL_SPC_BT709});
  for_many_colours([&](uint8_t y, uint8_t u, uint8_t v) {
    uint8_t rgb[3];
    kernels.convert_row(rgb, &y, &u, &v, 1, matrix);
    for (int channel = 0; channel < 3; ++channel) {
      const double loss = bt709(y, u, v)[channel] - rgb[channel];
      REQUIRE(loss > -0.1);
      REQUIRE(loss < 3);
    }
  });
}

TEST_CASE("convert_row gives two pixels each chroma sample") {
  constexpr int16_t kOne = 1 << kMatrixBits;
  const YuvMatrix matrix{10, kOne, kOne, -kOne / 2, -kOne / 4, 2 * kOne};
  const uint8_t y[] = {110, 120, 130}, u[] = {138, 108}, v[] = {132, 168};
  Guarded<uint8_t> rgb(9);
  kernels.convert_row(rgb.data(), y, u, v, 3, matrix);
  CHECK(rgb.values() == Octets{104, 94, 120, 114, 104, 130, 160, 120, 80});
}

TEST_CASE("transpose_bytes keeps to both strides") {
  const uint8_t source[] = {1, 2, 3, 0, 4, 5, 6};
  constexpr uint8_t kGap = Guarded<uint8_t>::kUntouched;
  Guarded<uint8_t> target(8);
  kernels.transpose_bytes(target.data(), 3, source, 4, 3, 2);
  CHECK(target.values() == Octets{1, 4, kGap, 2, 5, kGap, 3, 6});
}

TEST_CASE("filter_rows weighs rows, rounds halves up and saturates") {
  const auto filter = [](const auto& above, const auto& below, std::array<int16_t, 2> weights) {
    const uint8_t* rows[] = {reinterpret_cast<const uint8_t*>(above),
                             reinterpret_cast<const uint8_t*>(below)};
    Guarded<Level> sum(3);
    kernels.filter_rows(sum.data(), {rows, weights.data(), 1, sizeof above[0] == 2, 2, 0}, 3);
    return sum.values();
  };
  const uint8_t above[] = {200, 1, 0}, below[] = {100, 3, 5};
  CHECK(filter(above, below, {3, 1}) == Levels{175, 2, 1});
  CHECK(filter(above, below, {5, -1}) == Levels{225, 1, -1});
  const uint16_t wide_above[] = {1000, 1023, 0}, wide_below[] = {996, 0, 1023};
  CHECK(filter(wide_above, wide_below, {400, -400}) == Levels{400, INT16_MAX, INT16_MIN});
}

TEST_CASE("transpose_strip puts pairs of columns together, channel by channel") {
  constexpr int kWidth = 2 * kColumnMultiple;
  Level strip[kStripRows][kWidth][3], columns[3][kWidth / 2][kStripRows][2];
  Levels numbers(sizeof strip / sizeof(Level)), result(numbers.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  kernels.transpose_strip(result.data(), kWidth * kStripRows, numbers.data(), kWidth, 3);
  std::memcpy(strip, numbers.data(), sizeof strip);
  std::memcpy(columns, result.data(), sizeof columns);
  for (int row = 0; row < kStripRows; ++row) {
    for (int x = 0; x < kWidth; ++x) {
      for (int c = 0; c < 3; ++c) REQUIRE(columns[c][x / 2][row][x % 2] == strip[row][x][c]);
    }
  }
}

TEST_CASE("filter_columns halves a width with the weights 1, 3, 3, 1") {
  constexpr int kWidth = 2 * kColumnMultiple, kOutputs = kWidth / 2, kBright = 9;
  const Filter filter = align_pairs(
      make_filter({.length = kWidth, .outputs = kOutputs}, Interpolation::kBilinear), kOutputs);
  Levels columns((kWidth + filter.stride) * kStripRows);
  Levels expected(kOutputs * kStripRows);
  for (int row = 0; row < kStripRows; ++row) {
    columns[(kBright / 2 * kStripRows + row) * 2 + kBright % 2] = 800 * (row + 1);
    expected[4 * kStripRows + row] = 300 * (row + 1);  // from columns 7 to 10
    expected[5 * kStripRows + row] = 100 * (row + 1);  // from columns 9 to 12
  }
  Guarded<Level> plane(expected.size());
  kernels.filter_columns(plane.data(), columns.data(), filter);
  CHECK(plane.values() == expected);
}

TEST_CASE("merge_rgb rounds halves to even, and clamps") {
  const Level planes[] = {level(2.5), level(7.49), level(-3),   // red
                          level(3.5), level(6.52), level(300),  // green
                          level(0.5), level(255),  level(255.5)};
  uint32_t pixels[3];
  kernels.merge_rgb(pixels, planes, 3);
  CHECK(rgb_of(pixels[0]) == Rgb{2, 4, 0});
  CHECK(rgb_of(pixels[1]) == Rgb{7, 7, 255});
  CHECK(rgb_of(pixels[2]) == Rgb{0, 255, 255});
}

TEST_CASE("merge_yuv follows BT.709") {
  const YuvMatrix matrix = yuv_matrix({.matrix = AVCOL_SPC_BT709});
  constexpr int16_t kHalf = 1 << (kProductBits - 1);
  for_many_colours([&](uint8_t y, uint8_t u, uint8_t v) {
    const Level planes[] = {level(y), level(u), level(v)};
    uint32_t nearest, rounded_down;
    kernels.merge_yuv(&nearest, planes, 1, matrix, {-1, {kHalf, kHalf, kHalf}});
    for (int channel = 0; channel < 3; ++channel) {
      // Half a level, and an eighth for each of three products.
      REQUIRE(std::abs(rgb_of(nearest)[channel] - bt709(y, u, v)[channel]) < 0.9);
    }
    // So a picture has the same colours whether or not it is resized.
    uint8_t rgb[3];
    kernels.convert_row(rgb, &y, &u, &v, 1, matrix);
    kernels.merge_yuv(&rounded_down, planes, 1, matrix, {});
    REQUIRE(rgb_of(rounded_down) == Rgb{rgb[0], rgb[1], rgb[2]});
  });
}

TEST_CASE("merge_hdr keeps the light of grays below the knee, with white at 203 nits") {
  struct Gray {
    AVColorTransferCharacteristic transfer;
    double signal;
    double nits;  // by BT.2100; from 1000 on, those of white
  };
  constexpr auto kPq = AVCOL_TRC_SMPTE2084, kHlg = AVCOL_TRC_ARIB_STD_B67;
  for (const Gray gray : {Gray{kPq, 0, 0}, Gray{kPq, 0.1499, 1}, Gray{kPq, 0.2997, 10},
                          Gray{kPq, 0.4403, 50}, Gray{kPq, 0.7518, 203}, Gray{kPq, 1, 203},
                          Gray{kHlg, 0.25, 9.6}, Gray{kHlg, 0.5, 50.7}, Gray{kHlg, 1, 203}}) {
    CAPTURE(gray.signal);
    const ToneMap tone_map({.matrix = AVCOL_SPC_BT2020_NCL, .transfer = gray.transfer}, 10);
    const Level planes[] = {level(16 + 219 * gray.signal), level(128), level(128)};
    uint32_t pixel;
    kernels.merge_hdr(&pixel, planes, 1, tone_map);
    for (const int code : rgb_of(pixel)) {
      CHECK(std::abs(code - 255 * std::pow(gray.nits / 203, 1 / 2.4)) < 1);
    }
  }
}

TEST_CASE("transpose_pixels turns columns into rows") {
  constexpr uint32_t kWidth = 2 * kColumnMultiple;
  std::vector<uint32_t> columns, expected;
  for (uint32_t x = 0; x < kWidth; ++x) {
    for (uint32_t row = 0; row < kStripRows; ++row) columns.push_back(100 * row + x);
  }
  for (uint32_t row = 0; row < kStripRows; ++row) {
    for (uint32_t x = 0; x < kWidth; ++x) expected.push_back(100 * row + x);
  }
  Guarded<uint32_t> rows(expected.size());
  kernels.transpose_pixels(rows.data(), columns.data(), kWidth);
  CHECK(rows.values() == expected);
}

TEST_CASE("pack_pixels drops the spare bytes and keeps to both strides") {
  std::array<uint8_t, 20> bytes;
  std::iota(bytes.begin(), bytes.end(), 0);
  const auto pixels = std::bit_cast<std::array<uint32_t, 5>>(bytes);
  constexpr uint8_t kGap = Guarded<uint8_t>::kUntouched;
  Guarded<uint8_t> rgb(13);
  kernels.pack_pixels(rgb.data(), 7, pixels.data(), 3, 2, 2);
  CHECK(rgb.values() == Octets{0, 1, 2, 4, 5, 6, kGap, 12, 13, 14, 16, 17, 18});
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
