#include "audio/transport_losses.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace avdec {
namespace {

constexpr size_t kCellBytes = 188;
// Blu-ray puts a time before each, and DVB may put a checksum after it.
constexpr size_t kCellSpacings[] = {188, 192, 204};
constexpr int64_t kLongestSearchBytes = 1 << 24;
constexpr size_t kMostPesPacketsLate = 3;
constexpr double kExactSeconds = 0.002;

enum class Continuity { kIntact, kBrokenAfter, kBrokenWithin };

// `data` runs from the first cell of a PES packet to the first of the next, and a little beyond.
Continuity continuity_of(ByteView data, size_t last_cell, int pid) {
  constexpr uint8_t kSync = 0x47;
  if (data.size() > 4 && data[0] != kSync) data = data.subspan(4);
  const auto spacing = std::ranges::find_if(kCellSpacings, [&](size_t bytes) {
    return last_cell % bytes == 0 && bytes < data.size() && data[bytes] == kSync;
  });
  if (spacing == std::end(kCellSpacings)) return Continuity::kBrokenWithin;
  int counter = -1;
  int64_t bytes_due = 0;
  for (size_t at = 0; at <= last_cell && at + kCellBytes <= data.size(); at += *spacing) {
    const ByteView cell = data.subspan(at, kCellBytes);
    const bool has_payload = cell[3] & 0x10, has_adaptation = cell[3] & 0x20;
    if (cell[0] != kSync || int(big_endian(&cell[1], 2) & 0x1fff) != pid || !has_payload) continue;
    const ByteView content =
        cell.subspan(std::min<size_t>(has_adaptation ? 5 + cell[4] : 4, kCellBytes));
    const int previous = std::exchange(counter, cell[3] & 15);
    if (previous == counter) continue;  // a cell may be sent twice
    if (previous >= 0 && counter != (previous + 1) % 16) {
      return bytes_due > 0 ? Continuity::kBrokenWithin : Continuity::kBrokenAfter;
    }
    const bool begins_packet = cell[1] & 0x40 && content.size() >= 6;
    if (begins_packet) bytes_due = 6 + static_cast<int64_t>(big_endian(&content[4], 2));
    bytes_due -= std::ssize(content);
  }
  return Continuity::kIntact;
}

bool has_rejected_within(const AudioIndex& index, int64_t first_packet, int64_t last_packet) {
  auto packet =
      std::ranges::lower_bound(index.irregular, first_packet, {}, &IrregularPacket::packet_index);
  for (; packet != index.irregular.end() && packet->packet_index <= last_packet; ++packet) {
    if (packet->state != PacketState::kGood) return true;
  }
  return false;
}

}  // namespace

std::vector<TransportLoss> find_transport_losses(Input& input, int pid, const AudioIndex& index,
                                                 std::span<const Stamp> stamps) {
  std::vector<Stamp> stored;
  std::ranges::copy_if(stamps, std::back_inserter(stored), &Stamp::is_stored);
  std::vector<TransportLoss> losses;
  for (size_t unchecked = 0, i = 1; i < stored.size(); ++i) {
    const Stamp& stamp = stored[i];
    const auto jump_at = [&](size_t at) {
      return stored[at].error_seconds - stored[at - 1].error_seconds;
    };
    // Where all the timestamps waver, only a jump of whole packets is worth the reading.
    const bool stands_out =
        std::abs(std::remainder(jump_at(i), stamp.packet_seconds)) < kExactSeconds || i == 1 ||
        std::abs(jump_at(i - 1)) < kExactSeconds;
    const bool jumps = std::abs(jump_at(i)) > stamp.packet_seconds / 2 && stands_out;
    if (!jumps && !has_rejected_within(index, stored[i - 1].packet_index, stamp.packet_index))
      continue;
    // A parser that has filled a frame up with later ones may show the loss only afterwards.
    for (size_t from = std::max(unchecked, i - std::min(i, kMostPesPacketsLate)); from < i;
         ++from) {
      const int64_t position = index.packets[stored[from].packet_index].position;
      const int64_t bytes = index.packets[stored[from + 1].packet_index].position - position;
      if (position < 0 || bytes <= 0 || bytes > kLongestSearchBytes) continue;
      const Continuity continuity =
          continuity_of(input.read(position, bytes + kCellSpacings[2]), bytes, pid);
      if (continuity == Continuity::kIntact) continue;
      losses.push_back({stored[from].packet_index, stamp.packet_index,
                        continuity == Continuity::kBrokenWithin || from + 1 < i});
      break;
    }
    unchecked = i;
  }
  return losses;
}

}  // namespace avdec
