#include "video/tolerance.h"

#include <algorithm>
#include <cmath>

namespace avdec {
namespace {

// Bounds the search, however many frames are wanted and however wide their leeways are.
constexpr size_t kMostOptionsInAll = 1 << 20;
constexpr size_t kFewestOptionsEach = 8;

struct Cost {
  int64_t packets = 0;
  int64_t squared_shift = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Option {
  int32_t frame_index;
  int32_t gop_start;            // the first frame of its GOP
  Cost cost{INT64_MAX / 2, 0};  // of the best choice up to here that ends in this frame
  int32_t previous = -1;
};

// The first frames of each GOP in the leeway, nearest GOP first, and the wanted frame itself.
// `rivals` earlier frames may have taken the very first ones.
std::vector<Option> list_options(std::span<const StartPoint> starts, const Leeway& leeway,
                                 size_t rivals, size_t most) {
  const StartPoint* const own = &start_for(starts, leeway.frame_index);
  std::vector<Option> options{{leeway.frame_index, own->first_frame_index}};
  const auto add_gop = [&](ptrdiff_t offset) {
    const ptrdiff_t at = own - starts.data() + offset;
    if (at < 0 || at >= std::ssize(starts)) return false;
    const int32_t gop_start = starts[at].first_frame_index;
    const int32_t gop_end =
        at + 1 < std::ssize(starts) ? starts[at + 1].first_frame_index : INT32_MAX;
    const int32_t first = std::max(gop_start, leeway.lowest);
    const int64_t end =
        std::min<int64_t>({gop_end, leeway.highest + int64_t{1},
                           first + static_cast<int64_t>(std::min(rivals + 1, most / 2))});
    for (int32_t i = first; i < end; ++i) {
      if (i != leeway.frame_index) options.push_back({i, gop_start});
    }
    return gop_start <= leeway.highest && gop_end > leeway.lowest;
  };
  add_gop(0);
  for (ptrdiff_t distance = 1; options.size() < most; ++distance) {
    const bool has_earlier = add_gop(-distance);
    if (!add_gop(distance) && !has_earlier) break;
  }
  std::ranges::sort(options, {}, &Option::frame_index);
  return options;
}

// A frame costs the packets since the previous choice in its GOP, or since the keyframe. One more
// is charged for any but a keyframe, which needs no later picture to be decoded first.
void link_options(std::vector<Option>& options, const std::vector<Option>& earlier,
                  int32_t wanted_frame_index) {
  const auto without_depth = [&](int32_t i) {
    return Cost{earlier[i].cost.packets - (earlier[i].frame_index - earlier[i].gop_start + 1),
                earlier[i].cost.squared_shift};
  };
  int32_t next = 0, best = -1, best_in_gop = -1;
  for (Option& option : options) {
    for (; next < std::ssize(earlier) && earlier[next].frame_index < option.frame_index; ++next) {
      if (best < 0 || earlier[next].cost < earlier[best].cost) best = next;
      if (best_in_gop < 0 || earlier[best_in_gop].gop_start != earlier[next].gop_start ||
          without_depth(next) < without_depth(best_in_gop)) {
        best_in_gop = next;
      }
    }
    if (best < 0) continue;
    option.cost = earlier[option.previous = best].cost;
    if (earlier[best_in_gop].gop_start == option.gop_start &&
        without_depth(best_in_gop) < option.cost) {
      option.cost = without_depth(option.previous = best_in_gop);
    }
    const int64_t depth = option.frame_index - option.gop_start;
    const int64_t shift = std::min(std::abs(option.frame_index - wanted_frame_index), 1 << 15);
    option.cost.packets += depth + 1 + (depth > 0);
    option.cost.squared_shift += shift * shift;
  }
}

}  // namespace

std::vector<int32_t> choose_cheapest(std::span<const StartPoint> starts,
                                     std::span<const Leeway> leeways) {
  if (leeways.empty()) return {};
  const size_t most = std::max(kFewestOptionsEach, kMostOptionsInAll / leeways.size());
  std::vector<std::vector<Option>> steps{{Option{-1, -1, {}}}};
  size_t first_rival = 0;
  for (size_t i = 0; i < leeways.size(); ++i) {
    while (first_rival < i && leeways[first_rival].highest < leeways[i].lowest) ++first_rival;
    std::vector<Option> options = list_options(starts, leeways[i], i - first_rival, most);
    link_options(options, steps.back(), leeways[i].frame_index);
    steps.push_back(std::move(options));
  }
  std::vector<int32_t> chosen(leeways.size());
  ptrdiff_t at = std::ranges::min_element(steps.back(), {}, &Option::cost) - steps.back().begin();
  for (size_t i = leeways.size(); i > 0; --i) {
    chosen[i - 1] = steps[i][at].frame_index;
    at = steps[i][at].previous;
  }
  return chosen;
}

}  // namespace avdec
