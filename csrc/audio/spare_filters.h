// Keeps resamplers' filters between calls, since building one can take longer than a short read.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace avdec {

struct FilterKey {
  int from_rate;
  int to_rate;
  int channels = 0;  // where the filter depends on them

  bool operator==(const FilterKey&) const = default;
};

// A filter belongs either to one thread or to this store. There is no lock for a fork to leave
// held, and no destructor to run at exit while a thread still reads. `Filter` has key() and
// size_bytes().
template <typename Filter>
class SpareFilters {
 public:
  static constexpr size_t kMostFilters = 16;
  static constexpr size_t kLargestBytes = size_t{3} << 19;

  // Null if there is none.
  std::unique_ptr<Filter> take(const FilterKey& key) {
    for (Slot& slot : slots_) {
      if (slot.hint.load() != hint_of(key)) continue;
      std::unique_ptr<Filter> filter(slot.filter.exchange(nullptr));
      if (filter && filter->key() == key) return filter;
    }
    return nullptr;
  }

  // Once all the slots are full, they give way in turn.
  void keep(std::unique_ptr<Filter> filter) {
    if (filter->size_bytes() > kLargestBytes) return;
    const auto is_free = [](const Slot& slot) { return !slot.filter.load(); };
    auto slot = std::ranges::find_if(slots_, is_free);
    if (slot == slots_.end()) slot = slots_.begin() + turn_++ % kMostFilters;
    slot->hint = hint_of(filter->key());
    filter.reset(slot->filter.exchange(filter.release()));
  }

 private:
  struct Slot {
    // Spares taking a filter out to see its key. A race can leave it wrong, which costs a rebuild.
    std::atomic<uint64_t> hint = 0;
    std::atomic<Filter*> filter = nullptr;
  };

  static uint64_t hint_of(const FilterKey& key) {
    return uint64_t(key.from_rate) << 33 ^ uint64_t(key.to_rate) << 10 ^ uint64_t(key.channels);
  }

  std::array<Slot, kMostFilters> slots_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace avdec
