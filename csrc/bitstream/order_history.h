// The places in display order that a stream's pictures have taken. A splice takes some again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace avdec {

class OrderHistory {
 public:
  // For each packet's picture, in decode order.
  void add(int64_t order) {
    if (!is_last(order)) orders_.push_back(order);
    last_ = order;
    highest_ = std::max(highest_, order);
  }

  // For a further picture in the same packet, such as a second field, which has no place of its
  // own.
  void add_within_packet(int64_t order) { last_ = order; }

  bool is_last(int64_t order) const { return order == last_; }
  int64_t highest() const { return highest_; }

  // Whether an order came back after another. Codecs that never reorder keep to one throughout.
  bool has_revisit() const {
    std::vector<int64_t> sorted = orders_;
    std::ranges::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  }

 private:
  std::vector<int64_t> orders_;  // no two neighbours are equal
  std::optional<int64_t> last_;
  int64_t highest_ = INT64_MIN;
};

}  // namespace avdec
