#include "image/tone_map.h"

#include <array>
#include <cmath>

#include "image/color.h"
#include "image/kernels.h"

namespace avdec {
namespace {

constexpr double kWhiteNits = 203;  // HDR's reference white in BT.2408, and the peak of our output
// HLG's reference display. PQ is taken to have the same peak: its metadata is optional, and whether
// a frame carries it depends on where decoding began.
constexpr double kPeakNits = 1000;
constexpr double kPqPeakNits = 10000;
constexpr double kHlgSystemGamma = 1.2;
constexpr double kSdrGamma = 2.4;  // BT.1886

// BT.2100, table 4.
constexpr double kM1 = 2610.0 / 16384, kM2 = 2523.0 / 32;
constexpr double kC1 = 3424.0 / 4096, kC2 = 2413.0 / 128, kC3 = 2392.0 / 128;

double pq_to_light(double signal) {
  const double power = std::pow(signal, 1 / kM2);
  return std::pow(std::max(power - kC1, 0.0) / (kC2 - kC3 * power), 1 / kM1);
}

double nits_to_pq(double nits) {
  const double power = std::pow(nits / kPqPeakNits, kM1);
  return std::pow((kC1 + kC2 * power) / (1 + kC3 * power), kM2);
}

// BT.2100, table 5: the light of the scene, not yet that of the display.
double hlg_to_light(double signal) {
  constexpr double kA = 0.17883277, kB = 0.28466892, kC = 0.55991073;
  return signal <= 0.5 ? signal * signal / 3 : (std::exp((signal - kC) / kA) + kB) / 12;
}

// The EETF of BT.2390: light is kept up to a knee, and a spline brings the peak down to white.
class Shoulder {
 public:
  double operator()(double nits) const {
    if (nits <= knee_nits_) return nits;
    if (nits >= kPeakNits) return kWhiteNits;
    const double t = (nits_to_pq(nits) - knee_) / (peak_ - knee_);
    const double rise =
        (t - 1) * (t - 1) * t * (peak_ - knee_) + (3 - 2 * t) * t * t * (white_ - knee_);
    return pq_to_light(knee_ + rise) * kPqPeakNits;
  }

 private:
  double peak_ = nits_to_pq(kPeakNits);
  double white_ = nits_to_pq(kWhiteNits);
  double knee_ = 1.5 * white_ - 0.5 * peak_;
  double knee_nits_ = pq_to_light(knee_) * kPqPeakNits;
};

// Entry ToneMap::index_of(x) is the function's value at the middle of the step that x falls in.
template <typename Value, typename Function>
std::vector<Value> tabulate_by_light(Function function) {
  std::vector<Value> table(ToneMap::index_of(1) + 1);
  int32_t bits = ToneMap::kLeastLightBits + (1 << (ToneMap::kLightShift - 1));
  for (Value& value : table) {
    value = static_cast<Value>(function(std::bit_cast<float>(bits)));
    bits += 1 << ToneMap::kLightShift;
  }
  return table;
}

using Matrix = std::array<std::array<float, 3>, 3>;

Matrix primaries_to_bt709(AVColorPrimaries primaries) {
  switch (primaries) {
    case AVCOL_PRI_BT709:
      return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    case AVCOL_PRI_SMPTE432:  // Display P3
      return {{{1.224940f, -0.224940f, 0},
               {-0.042057f, 1.042057f, 0},
               {-0.019638f, -0.078636f, 1.098274f}}};
    default:  // BT.2020, which BT.2100 prescribes
      return {{{1.660491f, -0.587641f, -0.072850f},
               {-0.124550f, 1.132900f, -0.008350f},
               {-0.018151f, -0.100579f, 1.118730f}}};
  }
}

void fill_to_signal(float (&to_signal)[3][4], const FrameFormat& format, int depth) {
  const YuvMatrix matrix = yuv_matrix(format);
  const double white = highest_level(format.full_range ? depth : 8);
  const double scale = ToneMap::kSignalSteps / white / (1 << kMatrixBits);
  const int chroma[3][2] = {
      {0, matrix.v_to_red}, {matrix.u_to_green, matrix.v_to_green}, {matrix.u_to_blue, 0}};
  for (int channel = 0; channel < 3; ++channel) {
    const auto [u, v] = chroma[channel];
    to_signal[channel][0] = static_cast<float>(matrix.y * scale / (1 << kLevelBits));
    to_signal[channel][1] = static_cast<float>(u * scale / (1 << kLevelBits));
    to_signal[channel][2] = static_cast<float>(v * scale / (1 << kLevelBits));
    to_signal[channel][3] =
        static_cast<float>(0.5 - (matrix.black * matrix.y + 128 * (u + v)) * scale);
  }
}

}  // namespace

bool maps_tones(const PictureSpec& spec, const FrameFormat& format) {
  return spec.tonemap &&
         (format.transfer == AVCOL_TRC_SMPTE2084 || format.transfer == AVCOL_TRC_ARIB_STD_B67);
}

ToneMap::ToneMap(const FrameFormat& format, int depth, int white_code)
    : light(kSignalSteps + 1), to_luminance{0.2126f, 0.7152f, 0.0722f} {
  const bool is_pq = format.transfer == AVCOL_TRC_SMPTE2084;
  fill_to_signal(to_signal, format, depth);
  for (int step = 0; step <= kSignalSteps; ++step) {
    const double signal = static_cast<double>(step) / kSignalSteps;
    light[step] = static_cast<float>(is_pq ? pq_to_light(signal) : hlg_to_light(signal));
  }
  const Matrix primaries = primaries_to_bt709(format.primaries);
  for (int row = 0; row < 3; ++row) std::ranges::copy(primaries[row], to_bt709[row]);
  gain = tabulate_by_light<float>([&](float luminance) {
    return is_pq ? kPqPeakNits / kPeakNits : std::pow(luminance, kHlgSystemGamma - 1);
  });
  // Compressing each channel on its own fades bright colours to white and keeps their shading.
  const Shoulder shoulder;
  code = tabulate_by_light<int32_t>([&](double value) {
    return std::lround(white_code *
                       std::pow(shoulder(value * kPeakNits) / kWhiteNits, 1 / kSdrGamma));
  });
}

}  // namespace avdec
