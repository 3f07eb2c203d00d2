#include "bitstream/nal_units.h"

#include <algorithm>

#include "bitstream/start_codes.h"

namespace avdec {

NalUnits NalFraming::split(ByteView packet) const {
  NalUnits result;
  split_into(packet, result);
  return result;
}

void NalFraming::split_into(ByteView packet, NalUnits& result) const {
  result.is_whole = true;
  if (length_bytes == 0) {
    result.units = split_at_start_codes(packet);
    return;
  }
  result.units.clear();
  // FFmpeg overlooks fewer than four stray bytes at the end (ff_h2645_packet_split).
  while (packet.size() >= 4) {
    const size_t size = big_endian(packet.data(), length_bytes);
    packet = packet.subspan(length_bytes);
    if (size == 0 || size > packet.size()) {
      result.is_whole = false;
      break;
    }
    result.units.push_back(packet.first(size));
    packet = packet.subspan(size);
  }
}

ByteView NalFraming::lone_unit(ByteView head, size_t packet_bytes) const {
  const bool is_alone = length_bytes > 0 && std::ssize(head) > length_bytes &&
                        big_endian(head.data(), length_bytes) + length_bytes == packet_bytes;
  return is_alone ? head.subspan(length_bytes) : ByteView();
}

void NalFraming::load_headers(ByteView packet, const LoadPart& load, bool (*is_slice)(uint8_t),
                              size_t unescaped_slice_bytes) const {
  if (length_bytes == 0) return load(packet);
  constexpr size_t kLongestNalHeader = 2;
  const size_t head_bytes = length_bytes + kLongestNalHeader + unescaped_slice_bytes * 3 / 2 + 1;
  while (packet.size() >= 4) {
    load(at_most(packet, head_bytes));
    const size_t size = big_endian(packet.data(), length_bytes);
    packet = packet.subspan(length_bytes);
    if (size == 0 || size > packet.size()) return;
    if (!is_slice(packet[0])) load(packet.first(size));
    packet = packet.subspan(size);
  }
}

void NalFraming::append(Bytes& packet, ByteView unit) const {
  if (length_bytes == 0) return append_with_start_code(packet, unit);
  for (int i = length_bytes - 1; i >= 0; --i) packet.push_back(unit.size() >> 8 * i & 0xff);
  packet.insert(packet.end(), unit.begin(), unit.end());
}

void take_boxed_units(ByteView& box, int count, std::vector<ByteView>& units) {
  for (int i = 0; i < count && box.size() >= 2; ++i) {
    const size_t size = std::min<size_t>(big_endian(box.data(), 2), box.size() - 2);
    if (size > 0) units.push_back(box.subspan(2, size));
    box = box.subspan(2 + size);
  }
}

Bytes unescape(ByteView escaped, size_t most_bytes) {
  Bytes plain;
  plain.reserve(std::min(escaped.size(), most_bytes));
  int zeros = 0;
  for (size_t i = 0; i < escaped.size() && plain.size() < most_bytes; ++i) {
    if (zeros < 2 || escaped[i] != 3) plain.push_back(escaped[i]);
    zeros = escaped[i] == 0 ? std::min(zeros + 1, 2) : 0;
  }
  return plain;
}

ByteView unescape_head(ByteView escaped, size_t most_bytes, Bytes& room) {
  const ByteView head = at_most(escaped, most_bytes);
  uint8_t least = 0xff;  // without a branch, so that it is a few vector instructions
  for (size_t i = 2; i < head.size(); ++i) {
    least = std::min<uint8_t>(least, head[i - 2] | head[i - 1] | (head[i] ^ 3));
  }
  return least > 0 ? head : ByteView(room = unescape(escaped, most_bytes));
}

void for_each_sei(ByteView escaped_payload, const std::function<void(int, ByteView)>& visit) {
  const Bytes plain = unescape(escaped_payload);
  ByteView rest = plain;
  const auto take_number = [&rest] {
    size_t value = 0;
    for (uint8_t byte = 0xff; byte == 0xff && !rest.empty(); rest = rest.subspan(1)) {
      value += byte = rest.front();
    }
    return value;
  };
  while (rest.size() > 2) {
    const size_t type = take_number();
    const size_t size = take_number();
    if (size > rest.size()) return;
    visit(static_cast<int>(type), rest.first(size));
    rest = rest.subspan(size);
  }
}

bool ParameterSets::put(int nal_type, int id, ByteView unit) {
  while (!unit.empty() && unit.back() == 0) unit = unit.first(unit.size() - 1);
  Bytes& stored = sets_[{nal_type, id}];
  if (std::ranges::equal(stored, unit)) return false;
  stored.assign(unit.begin(), unit.end());
  is_initial_ = false;
  return true;
}

void ParameterSets::mark_initial() {
  if (!std::exchange(has_initial_, true)) is_initial_ = true;
}

Bytes ParameterSets::as_packet(NalFraming framing) const {
  Bytes packet;
  if (is_initial_) return packet;
  for (const auto& [key, unit] : sets_) framing.append(packet, unit);
  return packet;
}

int64_t unwrap_order_count(int64_t previous, int64_t low_bits, int bit_count) {
  const int64_t period = int64_t{1} << bit_count;
  const int64_t step = (low_bits - previous) & (period - 1);
  return previous + (step > period / 2 ? step - period : step);
}

int64_t display_order_of(int64_t sequence, int64_t order_count) {
  return (sequence << 32) + static_cast<int32_t>(order_count);
}

}  // namespace avdec
