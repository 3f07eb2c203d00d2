// Frames are written from RFC 9639, section 9, with every choice that it leaves to an encoder made
// at random. Each set of kernels has to give the samples back.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "audio/flac_checksum.h"
#include "audio/flac_decoder.h"
#include "image/kernels.h"
#include "packets.h"

namespace avdec {
namespace {

using Channel = std::vector<int32_t>;

std::mt19937 random_bits;

int between(int lowest, int highest) {
  return std::uniform_int_distribution(lowest, highest)(random_bits);
}

uint32_t checksum(const Bytes& data, int width, uint32_t polynomial) {
  uint32_t remainder = 0;
  for (const uint8_t byte : data) {
    remainder ^= byte << (width - 8);
    for (int i = 0; i < 8; ++i)
      remainder = remainder << 1 ^ (remainder >> (width - 1) ? polynomial : 0);
  }
  return remainder;
}

Bytes with_checksum(const Bytes& data) {
  return join({data, BitWriter().bits(16, checksum(data, 16, 0x18005)).bytes()});
}

Channel draw_channel(int length, int bits) {
  const int highest = (1 << (bits - 1)) - 1, noise = highest >> between(0, bits - 1);
  const int wasted_bits = between(0, 3) ? 0 : between(1, bits - 2);
  const double loudness = between(0, 5) * 0.25 * highest;
  Channel samples(length);
  for (int i = 0; i < length; ++i) {
    const int value = static_cast<int>(loudness * std::sin(i * 0.07)) + between(-noise, noise);
    samples[i] = std::clamp(value, -highest - 1, highest) >> wasted_bits << wasted_bits;
  }
  return samples;
}

void write_residuals(BitWriter& out, const Channel& residuals, int order) {
  const int length = static_cast<int>(residuals.size());
  int partition_order = between(0, 4);
  while (length % (1 << partition_order) || length >> partition_order < order) --partition_order;
  out.bits(2, 1).bits(4, partition_order);
  for (int start = 0; start < length; start += length >> partition_order) {
    const int first = std::max(start, order);
    const auto part =
        std::span(residuals).subspan(first, start + (length >> partition_order) - first);
    uint32_t largest = 0;
    for (const int32_t value : part) largest = std::max<uint32_t>(largest, folded(value));
    const int width = std::bit_width(largest);
    // Up to 127 zeros in a code, which no word holds.
    const int parameter = std::max(0, width - between(1, 7));
    if (parameter > 25 || between(0, 7) == 0) {
      out.bits(5, 31).bits(5, width);
      for (const int32_t value : part) out.bits(width, value);
      continue;
    }
    out.bits(5, parameter);
    for (const int32_t value : part) {
      for (int zeros = folded(value) >> parameter; zeros > 0; --zeros) out.flag(false);
      out.flag(true).bits(parameter, folded(value));
    }
  }
}

void write_subframe(BitWriter& out, Channel samples, int bits) {
  const int length = static_cast<int>(samples.size());
  uint32_t used_bits = 1u << (bits - 1);
  for (const int32_t sample : samples) used_bits |= sample;
  const int wasted_bits = std::countr_zero(used_bits);
  for (int32_t& sample : samples) sample >>= wasted_bits;
  bits -= wasted_bits;
  const auto begin = [&](int type, int warm_up) {
    out.bits(7, type).flag(wasted_bits > 0).bits(wasted_bits, 1);
    for (int i = 0; i < warm_up; ++i) out.bits(bits, samples[i]);
  };
  if (std::ranges::count(samples, samples[0]) == length) return begin(0, 1);
  if (between(0, 9) == 0) return begin(1, length);

  const Channel fixed[] = {{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};
  Channel coefficients;
  int shift = 0;
  if (between(0, 2) == 0) {
    coefficients = fixed[between(0, std::min(4, length))];
    begin(8 + static_cast<int>(coefficients.size()), coefficients.size());
  } else {
    coefficients.resize(between(1, std::min(between(0, 5) ? 12 : 32, length)));
    const int precision = between(2, 15), highest = (1 << (precision - 1)) - 1;
    shift = between(precision - 1, 15);
    begin(31 + static_cast<int>(coefficients.size()), coefficients.size());
    out.bits(4, precision - 1).bits(5, shift);
    for (int32_t& value : coefficients) {
      value =
          between(-highest - 1, highest) / (bits > 17 ? 1 : static_cast<int>(coefficients.size()));
      out.bits(precision, value);
    }
  }
  const int order = static_cast<int>(coefficients.size());
  Channel residuals(length);
  for (int i = order; i < length; ++i) {
    int64_t sum = 0;
    for (int age = 0; age < order; ++age) sum += int64_t{coefficients[age]} * samples[i - 1 - age];
    residuals[i] = static_cast<int32_t>(samples[i] - (sum >> shift));
  }
  write_residuals(out, residuals, order);
}

BitWriter frame_header(int length, int channel_code) {
  BitWriter out;
  out.bits(16, 0xfff8).bits(4, 7).bits(4, 0).bits(4, channel_code).bits(12, 0).bits(16, length - 1);
  return out.bits(8, checksum(out.bytes(), 8, 0x107));
}

Bytes write_frame(std::vector<Channel> channels, int bits) {
  const int length = static_cast<int>(channels[0].size());
  const int stereo = channels.size() == 2 ? between(0, 3) : 0;
  const int side = stereo == 0 ? -1 : stereo == 2 ? 0 : 1;
  for (int i = 0; stereo && i < length; ++i) {
    const int32_t left = channels[0][i], right = channels[1][i];
    channels[side][i] = left - right;
    if (stereo == 3) channels[0][i] = (left + right) >> 1;
  }
  BitWriter out = frame_header(length, stereo ? 7 + stereo : static_cast<int>(channels.size()) - 1);
  for (int c = 0; c < std::ssize(channels); ++c)
    write_subframe(out, channels[c], bits + (c == side));
  return with_checksum(out.bytes());
}

std::optional<size_t> add(FlacDecoder& decoder, const Bytes& frame) {
  return decoder.add(frame, *parse_flac_frame_header(frame));
}

Channel channel_in(const uint8_t* plane, size_t length, int bits) {
  Channel samples(length);
  for (size_t i = 0; i < length; ++i) {
    samples[i] = bits > 16 ? reinterpret_cast<const int32_t*>(plane)[i] >> (32 - bits)
                           : reinterpret_cast<const int16_t*>(plane)[i] >> (16 - bits);
  }
  return samples;
}

TEST_SUITE("FLAC") {
  TEST_CASE("every kind of subframe gives its samples back") {
    for (int round = 0; round < 150; ++round) {
      const int bits = std::array{4, 8, 12, 16, 16, 17, 20, 24, 24}[round % 9];
      const int channel_count = between(0, 2) ? between(1, 2) : between(3, 8);
      const FlacStreamInfo stream{between(1, 12) * 16, 0, 16'000, channel_count, bits, 0};
      std::vector<std::vector<Channel>> sounds(between(1, kFlacLanes / channel_count));
      std::vector<Bytes> frames;
      for (std::vector<Channel>& sound : sounds) {
        const int length = between(0, 2) ? stream.longest_block : between(1, stream.longest_block);
        for (int c = 0; c < channel_count; ++c) sound.push_back(draw_channel(length, bits));
        frames.push_back(write_frame(sound, bits));
      }
      for (const Kernels* kernels : usable_kernels()) {
        INFO(std::string(kernels->name), ", round ", round);
        FlacDecoder decoder(stream, flac_kernels_for(*kernels));
        for (int batch = 0; batch < 2; ++batch) {
          for (const Bytes& frame : frames) REQUIRE(add(decoder, frame) == frame.size());
          decoder.finish();
          for (int i = 0; i < std::ssize(frames); ++i) {
            std::array<uint8_t*, kFlacLanes> planes;
            REQUIRE(decoder.get(i, planes));
            for (int c = 0; c < channel_count; ++c) {
              REQUIRE(channel_in(planes[c], sounds[i][c].size(), bits) == sounds[i][c]);
            }
          }
        }
      }
    }
  }

  TEST_CASE("a sample that exceeds its bits is left to FFmpeg") {
    for (const int bits : {16, 24}) {
      // The largest sample, and a fixed predictor of order 1 that adds to it.
      BitWriter out = frame_header(64, 0);
      out.bits(8, 9 << 1).bits(bits, (1 << (bits - 1)) - 1);
      write_residuals(out, Channel(64, 1), 1);
      for (const Kernels* kernels : usable_kernels()) {
        FlacDecoder decoder({64, 0, 16'000, 1, bits, 0}, flac_kernels_for(*kernels));
        REQUIRE(add(decoder, with_checksum(out.bytes())));
        decoder.finish();
        std::array<uint8_t*, kFlacLanes> planes;
        CHECK_FALSE(decoder.get(0, planes));
      }
    }
  }

  TEST_CASE("a frame that is cut, or longer than the stream allows, is declined") {
    const Bytes frame = write_frame({draw_channel(64, 16), draw_channel(64, 16)}, 16);
    FlacDecoder decoder({64, 0, 16'000, 2, 16, 0}, kPortableFlacKernels);
    for (size_t size = 8; size < frame.size(); ++size) {
      CHECK_FALSE(add(decoder, Bytes(frame.begin(), frame.begin() + size)));
    }
    CHECK(add(decoder, frame));
    FlacDecoder shorter({48, 0, 16'000, 2, 16, 0}, kPortableFlacKernels);
    CHECK_FALSE(add(shorter, frame));
  }

  TEST_CASE("of all checksums, only the right one passes") {
    for (int size = 0; size < 400; ++size) {
      Bytes data(size);
      for (uint8_t& byte : data) byte = static_cast<uint8_t>(random_bits());
      REQUIRE(passes_flac_checksum(with_checksum(data)));
    }
    Bytes frame(131, 0x5a);
    int passed = 0;
    for (int value = 0; value < 1 << 16; ++value) {
      frame[3] = static_cast<uint8_t>(value >> 8);
      frame[4] = static_cast<uint8_t>(value);
      passed += passes_flac_checksum(frame);
    }
    CHECK(passed == 1);
  }
}

}  // namespace
}  // namespace avdec
