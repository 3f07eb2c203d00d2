#include "index/transport_loss.h"

#include <algorithm>

namespace avdec {
namespace {

// A transport packet (ITU-T H.222.0, 2.4.3.2) is called a cell here, to keep it apart from the
// video packet that a number of them carry.
constexpr size_t kCellBytes = 188;
constexpr size_t kCellStrides[] = {188, 192, 204};
constexpr uint8_t kSyncByte = 0x47;
constexpr int64_t kLongestSpanBytes = 32 << 20;

struct Cells {
  bool has_break = false;    // in their counter
  bool is_finished = false;  // the last is padded, as it is unless the packet happens to fill it
  bool ends_within_cell = false;
};

// Whether the adaptation field is longer than its flags and clock reference need.
bool is_padded(const uint8_t* cell) {
  const int length = cell[4], flags = cell[5];
  return cell[3] & 0x20 && (length == 0 || flags == 0 || length > (flags & 0x10 ? 7 : 1));
}

// The cells of the stream that the first cell of the span belongs to.
Cells follow_cells(Input& input, int64_t begin, int64_t end) {
  if (begin < 0 || end <= begin || end - begin > kLongestSpanBytes) return {};
  const Bytes data = input.read(begin, end - begin);
  for (const size_t stride : kCellStrides) {
    const size_t first = stride - kCellBytes;  // a position is a stride before its cell's end
    bool fits = data.size() >= stride;
    for (size_t at = first; at < data.size(); at += stride) fits &= data[at] == kSyncByte;
    if (!fits) continue;
    Cells cells{.ends_within_cell = (data.size() - first) % stride % kCellBytes != 0};
    const auto stream_of = [&](size_t at) { return big_endian(&data[at + 1], 2) & 0x1fff; };
    int counter = data[first + 3] & 15;
    for (size_t at = first; at + kCellBytes <= data.size(); at += stride) {
      const bool has_payload = data[at + 3] & 0x10, has_error = data[at + 1] & 0x80;
      if (stream_of(at) != stream_of(first) || !has_payload) continue;
      cells.has_break |= has_error || (data[at + 3] & 15) != counter++ % 16;
      cells.is_finished = is_padded(&data[at]);
    }
    return cells;
  }
  return {.has_break = true};
}

// Whether a picture is missing that is shown after all those before the packet. Such are keyframes
// and the references of MPEG-1, 2 and 4; H.264 and HEVC notice the loss of their other references.
bool follows_lost_reference(std::span<const PacketTimes> times, int32_t packet_index) {
  const auto before = times.first(packet_index).last(std::min(packet_index, kDeepestReordering));
  const auto rest = times.subspan(packet_index);
  const auto after = rest.first(std::min<size_t>(rest.size(), 2 * kDeepestReordering));
  const PacketTimes latest = std::ranges::max(before, {}, &PacketTimes::pts);
  const PacketTimes& own = after.front();
  if (latest.pts == AV_NOPTS_VALUE || own.pts == AV_NOPTS_VALUE) return true;
  const double slack = latest.duration / 2.0;
  // A reference is decoded when the one before it is shown.
  if (own.dts > latest.pts + slack && own.dts > before.back().dts + 3 * slack) return true;
  const auto next = std::ranges::find_if(after, [&](auto& item) { return item.pts > latest.pts; });
  if (next == after.end()) return false;
  double covered_to = static_cast<double>(latest.pts) + latest.duration;
  for (const PacketTimes& item : after) {
    if (item.pts > latest.pts && item.pts < next->pts) covered_to += item.duration;
  }
  return next->pts > covered_to + slack;
}

}  // namespace

bool ends_in_padding(Input& input, int64_t position) {
  return follow_cells(input, position, input.size()).is_finished;
}

std::vector<DamagedPacket> find_transport_losses(Input& input,
                                                 std::span<const PacketRecord> packets,
                                                 std::span<const PacketTimes> times,
                                                 std::span<const PacketRole> roles,
                                                 std::span<const int32_t> flagged) {
  // Some muxers do not count at all.
  if (flagged.size() * 2 > packets.size()) return {};
  std::vector<DamagedPacket> damage;
  const auto last = static_cast<int32_t>(packets.size() - 1);
  for (const int32_t flagged_index : flagged) {
    // The parser ends a packet when the next arrives, and gives it that one's flag.
    const int32_t suspect = flagged_index + 1, next = suspect + 1;
    if (suspect >= last) break;
    // The counter also breaks, harmlessly, where files or segments were joined.
    const Cells cells = follow_cells(input, packets[suspect].position, packets[next].position);
    if (cells.has_break || (!cells.is_finished && !roles[next].is_start)) {
      damage.push_back({suspect, roles[suspect].is_reference});
    }
    if (!follows_lost_reference(times, next)) continue;
    if (!roles[next].is_start) {
      damage.push_back({next, true});
    } else if (next < last && times[next + 1].pts < times[next].pts) {
      damage.push_back({next + 1, true});  // the leading pictures of an open GOP
    }
  }
  const Cells cells = follow_cells(input, packets[last].position, input.size());
  const bool is_flagged = !flagged.empty() && flagged.back() >= last - 1;
  if ((is_flagged && cells.has_break) || (cells.ends_within_cell && !cells.is_finished)) {
    damage.push_back({last, true});
  }
  return damage;
}

}  // namespace avdec
