// Writes packets as the codecs' specifications lay them out, and names what a classifier finds.
#pragma once

#include <bit>
#include <string>
#include <utility>

#include "bitstream/classifier.h"

namespace avdec {

// Most significant bit first. The last byte is filled with zeros.
class BitWriter {
 public:
  BitWriter& flag(bool value) {
    if (bit_count_ % 8 == 0) bytes_.push_back(0);
    bytes_.back() |= value << (7 - bit_count_++ % 8);
    return *this;
  }

  BitWriter& bits(int count, uint64_t value) {
    while (count-- > 0) flag(value >> count & 1);
    return *this;
  }

  BitWriter& golomb(uint32_t value) {
    const int width = std::bit_width(uint64_t{value} + 1);
    return bits(width - 1, 0).bits(width, uint64_t{value} + 1);
  }

  BitWriter& signed_golomb(int value) { return golomb(value > 0 ? 2 * value - 1 : -2 * value); }

  const Bytes& bytes() const { return bytes_; }

 private:
  Bytes bytes_;
  size_t bit_count_ = 0;
};

inline Bytes join(std::initializer_list<Bytes> parts) {
  Bytes whole;
  for (const Bytes& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

inline Bytes with_start_codes(std::initializer_list<Bytes> units) {
  Bytes packet;
  for (const Bytes& unit : units) packet = join({packet, {0, 0, 1}, unit});
  return packet;
}

// Each unit after its length, as in MP4. None may be longer than 255 bytes.
inline Bytes with_lengths(int length_bytes, std::initializer_list<Bytes> units) {
  Bytes packet;
  for (const Bytes& unit : units) {
    packet = join({packet, Bytes(length_bytes - 1), {static_cast<uint8_t>(unit.size())}, unit});
  }
  return packet;
}

// Adds the stop bit and the emulation prevention bytes of H.264 and HEVC.
inline Bytes nal_unit(Bytes header, BitWriter payload) {
  Bytes unit = std::move(header);
  int zeros = 0;
  for (const uint8_t byte : payload.flag(true).bytes()) {
    if (zeros == 2 && byte <= 3) {
      unit.push_back(3);
      zeros = 0;
    }
    unit.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  return unit;
}

// The payload of an SEI unit with one message.
inline BitWriter sei_message(int type, const Bytes& message) {
  BitWriter payload;
  payload.bits(8, type).bits(8, message.size());
  for (const uint8_t byte : message) payload.bits(8, byte);
  return payload;
}

// All that holds of a packet, in words, so that one comparison also shows what should not hold.
inline std::string traits(const PacketFacts& facts) {
  std::string text;
  for (const auto& [holds, word] : {std::pair{facts.is_start, "start"},
                                    {facts.is_reference(), "reference"},
                                    {facts.shown_frames() > 0, "shown"},
                                    {facts.is_second_field, "second-field"},
                                    {facts.changes_headers, "new-headers"},
                                    {facts.follows_loss, "after-loss"},
                                    {facts.is_irregular, "irregular"},
                                    {facts.is_broken, "broken"}}) {
    if (holds) text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
}

using Orders = std::vector<int64_t>;

// Sends each picture to a test's stream. The display orders are counted from the first.
template <typename Stream, typename Picture>
Orders send_all(Stream& stream, std::initializer_list<Picture> pictures) {
  Orders orders;
  for (const Picture& picture : pictures) orders.push_back(stream.send(picture).display_order);
  for (const int64_t first = orders[0]; int64_t& order : orders) order -= first;
  return orders;
}

inline std::string size_of(const PacketFacts& facts) {
  return std::to_string(facts.width) + "x" + std::to_string(facts.height);
}

}  // namespace avdec
