#include "audio/flac_decoder.h"

#include <algorithm>

#include "audio/flac_checksum.h"

namespace avdec {
namespace {

// Section 9.2.1.
constexpr uint32_t kConstant = 0, kVerbatim = 1, kFirstFixed = 8, kFirstLinear = 32;
constexpr int kMostFixedOrder = 4;
constexpr int32_t kFixedCoefficients[kMostFixedOrder + 1][kMostFixedOrder] = {
    {}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};

// An odd number of cache lines, so that the rows do not compete for the same ones.
size_t row_values_for(int length) {
  constexpr size_t kLineValues = 16;
  const size_t values = std::max(length, kMostFlacOrder) + kFlacSpareValues;
  return ((values + kLineValues - 1) / kLineValues | 1) * kLineValues;
}

bool is_side(FlacStereo stereo, int channel) {
  return stereo != FlacStereo::kIndependent &&
         channel == (stereo == FlacStereo::kSideRight ? 0 : 1);
}

}  // namespace

FlacDecoder::FlacDecoder(const FlacStreamInfo& stream, const FlacKernels& kernels)
    : stream_(stream),
      kernels_(kernels),
      row_values_(row_values_for(stream.longest_block)),
      rows_(std::make_unique<int32_t[]>(kFlacLanes * row_values_)),
      planes_(new uint8_t[stream.channels * row_values_ * sizeof(int32_t)]) {
  for (int lane = 0; lane < kFlacLanes; ++lane) lanes_[lane].values = &rows_[lane * row_values_];
}

size_t FlacDecoder::most_bytes_of(const FlacFrameHeader& header) const {
  // An encoder stores a subframe as it is rather than let it grow.
  const size_t verbatim =
      kLongestFlacHeader + stream_.channels * (header.length * (stream_.bits + 1) / 8 + 8);
  return stream_.largest_frame_bytes ? std::min<size_t>(verbatim, stream_.largest_frame_bytes)
                                     : verbatim;
}

std::optional<size_t> FlacDecoder::add(ByteView data, const FlacFrameHeader& header) {
  if (!supports(stream_) || !is_described_by(header, stream_)) return std::nullopt;
  const auto stereo = static_cast<FlacStereo>(std::max(0, header.channel_code - 7));
  FlacBits bits(data.subspan(header.bytes));
  for (int channel = 0; channel < stream_.channels; ++channel) {
    FlacSubframe& subframe = lanes_[used_lanes_ + channel];
    subframe = {
        subframe.values, header.length, stream_.bits + is_side(stereo, channel), 0, 0, 0, {}};
    if (!read_subframe(bits, subframe)) return std::nullopt;
  }
  const size_t size = header.bytes + (bits.bits_read() + 7) / 8 + 2;
  if (size > data.size() || !passes_flac_checksum(data.first(size))) return std::nullopt;
  stereo_[used_lanes_ / stream_.channels] = stereo;
  used_lanes_ += stream_.channels;
  return size;
}

// Every kind is put as a linear predictor, a verbatim one as that of order 0.
bool FlacDecoder::read_subframe(FlacBits& bits, FlacSubframe& subframe) const {
  const uint32_t type = bits.read(7);  // with the bit before it, which has to be 0
  if (bits.read(1)) {
    const uint64_t wasted_bits = bits.read_unary() + 1;
    if (std::cmp_greater_equal(wasted_bits, subframe.bits)) return false;
    subframe.wasted_bits = static_cast<int>(wasted_bits);
    subframe.bits -= subframe.wasted_bits;
  }
  const std::span<int32_t> values(subframe.values, subframe.length);
  const auto read_sample = [&] { return folded(bits.read_signed(subframe.bits)); };
  if (type == kConstant) {
    std::ranges::fill(values, read_sample());
    return true;
  }
  if (type == kVerbatim) {
    std::ranges::generate(values, read_sample);
    return true;
  }
  const bool is_linear = type >= kFirstLinear && type < kFirstLinear + kMostFlacOrder;
  if (!is_linear && (type < kFirstFixed || type > kFirstFixed + kMostFixedOrder)) return false;
  const auto order = static_cast<int>(is_linear ? type - kFirstLinear + 1 : type - kFirstFixed);
  if (order > subframe.length) return false;
  subframe.order = order;
  std::ranges::generate(values.first(order), read_sample);
  if (is_linear) {
    const int precision = static_cast<int>(bits.read(4)) + 1, shift = bits.read_signed(5);
    if (precision == 16 || shift < 0) return false;
    subframe.shift = shift;
    for (int i = 0; i < order; ++i) subframe.coefficients[i] = bits.read_signed(precision);
  } else {
    std::ranges::copy(kFixedCoefficients[order], subframe.coefficients.begin());
  }
  return kernels_.read_residuals(bits, values, order);
}

void FlacDecoder::finish() {
  kernels_.predict(lanes_, std::exchange(used_lanes_, 0), is_deep());
}

bool FlacDecoder::get(int frame_number, std::span<uint8_t*, kFlacLanes> planes) {
  const auto frame = std::span(lanes_).subspan(frame_number * stream_.channels, stream_.channels);
  const size_t plane_bytes = frame[0].length * (is_deep() ? sizeof(int32_t) : sizeof(int16_t));
  for (int channel = 0; channel < stream_.channels; ++channel) {
    planes[channel] = &planes_[channel * plane_bytes];
  }
  const FlacStereo stereo = stereo_[frame_number];
  void* first = planes[0];
  return is_deep() ? kernels_.store_32(frame, stereo, stream_.bits, static_cast<int32_t*>(first))
                   : kernels_.store_16(frame, stereo, stream_.bits, static_cast<int16_t*>(first));
}

}  // namespace avdec
