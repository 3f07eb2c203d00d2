#include <algorithm>
#include <cstring>

#include "augment/kernels.h"

namespace avdec {
namespace {

uint8_t clamped(int value) {
  return static_cast<uint8_t>(std::clamp(value, 0, 255));
}

void look_up(uint8_t* values, int count, const ToneTable& table) {
  for (int i = 0; i < count; ++i) values[i] = table[values[i]];
}

PlaneSummary summarize(const uint8_t* values, int count) {
  PlaneSummary summary;
  for (int i = 0; i < count; ++i) {
    summary.lowest = std::min(summary.lowest, values[i]);
    summary.highest = std::max(summary.highest, values[i]);
    summary.sum += values[i];
  }
  return summary;
}

void make_gray(uint8_t* gray, const uint8_t* const planes[3], int count) {
  for (int i = 0; i < count; ++i) {
    int sum = 1 << (kGrayBits - 1);
    for (int c = 0; c < 3; ++c) sum += kGrayShares[c] * planes[c][i];
    gray[i] = static_cast<uint8_t>(sum >> kGrayBits);
  }
}

void blend(uint8_t* values, const uint8_t* bases, int count, float factor) {
  for (int i = 0; i < count; ++i) values[i] = blended(values[i], bases[i], factor);
}

void smooth(uint8_t* target, const uint8_t* values, ptrdiff_t stride, int count) {
  for (int i = 0; i < count; ++i) {
    int sum = 4 * values[i];
    for (int y = -1; y <= 1; ++y) {
      for (int x = -1; x <= 1; ++x) sum += values[i + y * stride + x];
    }
    target[i] = static_cast<uint8_t>((sum + 6) / 13);
  }
}

// Hues are counted in units of which a sixth of a turn has `chroma`, which spares a division.
void turn_hue(uint8_t* const planes[3], int count, float turns) {
  const std::array<float, 3> phases = hue_phases(turns);
  for (int i = 0; i < count; ++i) {
    const float red = planes[0][i], green = planes[1][i], blue = planes[2][i];
    const float highest = std::max({red, green, blue});
    const float chroma = highest - std::min({red, green, blue}), turn = 6 * chroma;
    float hue = red == highest     ? green - blue
                : green == highest ? 2 * chroma + (blue - red)
                                   : 4 * chroma + (red - green);
    if (hue < 0) hue += turn;
    for (int c = 0; c < 3; ++c) {
      float place = hue + phases[c] * chroma;
      if (place >= turn) place -= turn;
      const float fall = std::clamp(std::min(place, 4 * chroma - place), 0.f, chroma);
      planes[c][i] = static_cast<uint8_t>(highest - fall + 0.5f);
    }
  }
}

void weigh_taps(uint8_t* target, const uint8_t* values, ptrdiff_t tap_stride, int count,
                const TapWeights& given) {
  const TapWeights weights = given;  // a copy, which the stores cannot alias
  for (int i = 0; i < count; ++i) {
    int sum = 0;
    for (int tap = 0; tap < 4; ++tap) sum += weights[tap] * values[i + tap * tap_stride];
    target[i] = clamped(sum >> kTapBits);
  }
}

void weigh_squares(uint32_t* target, const Squares& squares, int count) {
  constexpr int kDroppedBits = kTapBits - kLevelBits;
  for (int i = 0; i < count; ++i) {
    const auto* corner = reinterpret_cast<const uint8_t*>(squares.pixels + squares.corners[i]);
    const auto& [across, down] = squares.weights[i];
    uint8_t pixel[4] = {};
    for (int c = 0; c < 3; ++c) {
      int sum = 0;
      for (int y = 0; y < 4; ++y) {
        int row_sum = 1 << (kDroppedBits - 1);
        for (int x = 0; x < 4; ++x) row_sum += across[x] * corner[4 * (y * squares.stride + x) + c];
        sum += down[y] * (row_sum >> kDroppedBits);
      }
      pixel[c] = clamped(sum >> (kTapBits + kLevelBits));
    }
    std::memcpy(target + i, pixel, sizeof pixel);
  }
}

void join_pixels(uint32_t* pixels, const uint8_t* const planes[3], int count) {
  for (int i = 0; i < count; ++i) {
    const uint8_t pixel[4] = {planes[0][i], planes[1][i], planes[2][i], 0};
    std::memcpy(pixels + i, pixel, sizeof pixel);
  }
}

void split_pixels(uint8_t* const planes[3], const uint32_t* pixels, int count) {
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) planes[c][i] = reinterpret_cast<const uint8_t*>(pixels + i)[c];
  }
}

void join_rgb(uint8_t* rgb, const uint8_t* const planes[3], int count) {
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) *rgb++ = planes[c][i];
  }
}

}  // namespace

const AugmentKernels kPortableAugmentKernels = {"portable", AVDEC_AUGMENT_KERNEL_FUNCTIONS};

}  // namespace avdec
