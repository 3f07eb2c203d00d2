// Filters are handed out again, to one user at a time, and their memory is bounded.
#include <doctest/doctest.h>

#include "audio/spare_filters.h"

namespace avdec {
namespace {

struct Filter {
  const FilterKey& key() const { return own_key; }
  size_t size_bytes() const { return bytes; }

  FilterKey own_key;
  size_t bytes = 1;
};

using Spares = SpareFilters<Filter>;

void keep(Spares& spares, const Filter& filter) {
  spares.keep(std::make_unique<Filter>(filter));
}

}  // namespace

TEST_SUITE("spare filters") {
  TEST_CASE("a filter is given once, and only for its own key") {
    Spares spares;
    keep(spares, {{48000, 16000, 1}});
    CHECK_FALSE(spares.take({48000, 16000, 2}));
    CHECK_FALSE(spares.take({16000, 48000, 1}));
    CHECK(spares.take({48000, 16000, 1}));
    CHECK_FALSE(spares.take({48000, 16000, 1}));
  }

  TEST_CASE("the oldest give way") {
    Spares spares;
    constexpr int kMost = Spares::kMostFilters;
    for (int rate = 0; rate < kMost + 3; ++rate) keep(spares, {{rate, 1}});
    for (int rate = 0; rate < kMost + 3; ++rate) CHECK(bool(spares.take({rate, 1})) == (rate >= 3));
  }

  TEST_CASE("a large filter is not kept") {
    Spares spares;
    keep(spares, {{2, 1}, Spares::kLargestBytes + 1});
    CHECK_FALSE(spares.take({2, 1}));
  }
}

}  // namespace avdec
