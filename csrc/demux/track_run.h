// The entries of a `trun` box (ISO/IEC 14496-12, 8.8.8). Safe on any bytes once is_whole().
#pragma once

#include <bit>

#include "demux/mp4_boxes.h"

namespace avdec::mp4 {

// For the fields that the entries leave out.
struct SampleDefaults {
  uint32_t duration = 0;
  uint32_t size = 0;
  uint32_t flags = 0;
};

class TrackRun {
 public:
  TrackRun(ByteView box, SampleDefaults defaults)
      : box_(box),
        defaults_(defaults),
        flags_(field(box, 1, 3)),
        entries_offset_(8 + 4 * std::popcount(flags_ & (kHasDataOffset | kHasFirstFlags))),
        entry_bytes_(4 * std::popcount(flags_ & kEntryFields)) {}

  uint32_t count() const { return field(box_, 4); }
  bool is_whole() const { return entries_offset_ + count() * entry_bytes_ <= box_.size(); }

  bool has_room_to_spare() const { return entries_offset_ + count() * entry_bytes_ < box_.size(); }

  std::optional<int32_t> data_offset() const {
    return flags_ & kHasDataOffset ? std::optional<int32_t>(field(box_, 8)) : std::nullopt;
  }

  uint64_t total_bytes() const {
    if (!(flags_ & kHasSizes)) return uint64_t{count()} * defaults_.size;
    uint64_t total = 0;
    for (uint32_t i = 0, end = count(); i < end; ++i) total += size(i);
    return total;
  }

  uint64_t total_duration() const {
    if (!(flags_ & kHasDurations)) return uint64_t{count()} * defaults_.duration;
    uint64_t total = 0;
    for (uint32_t i = 0, end = count(); i < end; ++i) total += duration(i);
    return total;
  }

  bool has_empty_sample() const {
    for (uint32_t i = 0, end = flags_ & kHasSizes ? count() : 1; i < end; ++i) {
      if (size(i) == 0) return true;
    }
    return false;
  }

  uint32_t duration(uint32_t i) const { return get(i, kHasDurations, defaults_.duration); }
  uint32_t size(uint32_t i) const { return get(i, kHasSizes, defaults_.size); }
  int32_t pts_offset(uint32_t i) const { return static_cast<int32_t>(get(i, kHasOffsets, 0)); }

  bool is_key(uint32_t i) const {
    constexpr uint32_t kIsNoSync = 0x10000, kDependsOnOthers = 0x1000000;
    const bool has_own = i == 0 && flags_ & kHasFirstFlags;
    const uint32_t usual = has_own ? field(box_, entries_offset_ - 4) : defaults_.flags;
    return !(get(i, kHasFlags, usual) & (kIsNoSync | kDependsOnOthers));
  }

 private:
  static constexpr uint32_t kHasDataOffset = 0x1, kHasFirstFlags = 0x4;
  static constexpr uint32_t kHasDurations = 0x100, kHasSizes = 0x200, kHasFlags = 0x400,
                            kHasOffsets = 0x800, kEntryFields = 0xf00;

  uint32_t get(uint32_t i, uint32_t wanted, uint32_t otherwise) const {
    if (!(flags_ & wanted)) return otherwise;
    const uint32_t before = flags_ & (wanted - 1);
    const size_t place =
        !!(before & kHasDurations) + !!(before & kHasSizes) + !!(before & kHasFlags);
    return big_endian(&box_[entries_offset_ + i * entry_bytes_ + 4 * place], 4);
  }

  ByteView box_;
  SampleDefaults defaults_;
  uint32_t flags_;
  size_t entries_offset_;
  size_t entry_bytes_;
};

}  // namespace avdec::mp4
