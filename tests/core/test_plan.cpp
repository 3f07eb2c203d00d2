#include <doctest/doctest.h>

#include "base/error.h"
#include "video/plan.h"
#include "video/schedule.h"

namespace avdec {
namespace {

// Three GOPs, of which the second is open: its keyframe is decoded before frames 4 and 5.
//
//   packet  0  1  2  3 | 4  5  6  7  8 | 9 10 11 12
//   frame   0  3  1  2 | 6  4  5  8  7 | 9 11 10 10
VideoIndex three_gops() {
  VideoIndex index;
  for (const int32_t packet_index : {0, 2, 3, 1, 5, 6, 4, 8, 7, 9, 11, 10}) {
    index.frames.push_back({0, packet_index, packet_index});
  }
  index.frames[10].last_packet_index = 12;  // a second field
  index.starts = {{0, 0}, {4, 6}, {9, 9}};
  return index;
}

// "0-3: 1 2" is a run of packets 0 to 3 for frames 1 and 2.
std::string describe(const std::vector<Run>& runs) {
  std::string text;
  for (const Run& run : runs) {
    text += concatenate(text.empty() ? "" : ", ", run.start.packet_index, "-",
                        run.last_packet_index, ":");
    for (const int32_t frame_index : run.frame_indices) text += concatenate(" ", frame_index);
  }
  return text;
}

std::string planned(const std::vector<int32_t>& frame_indices,
                    const std::vector<StartPoint>& starts = three_gops().starts) {
  return describe(plan_runs(three_gops(), starts, frame_indices));
}

std::string joined(const std::vector<int32_t>& frame_indices) {
  return describe(join_runs(plan_runs(three_gops(), three_gops().starts, frame_indices)));
}

TEST_SUITE_BEGIN("plan");

TEST_CASE("there is one run for each start that is needed") {
  CHECK(planned({}) == "");
  CHECK(planned({0}) == "0-0: 0");
  CHECK(planned({6}) == "4-4: 6");
  CHECK(planned({1, 11}) == "0-2: 1, 9-10: 11");
  CHECK(planned({0, 1, 6, 8, 9}) == "0-2: 0 1, 4-7: 6 8, 9-9: 9");
}

TEST_CASE("a run ends at the last packet that any of its frames needs") {
  CHECK(planned({3}) == "0-1: 3");
  CHECK(planned({2, 3}) == "0-3: 2 3");
  CHECK(planned({10, 11}) == "9-12: 10 11");
}

TEST_CASE("the leading frames of an open GOP come from the start before") {
  CHECK(planned({5, 6}) == "0-6: 5, 4-4: 6");
}

TEST_CASE("only the starts that are given are used") {
  CHECK(planned({1, 7, 9}, {{0, 0}, {9, 9}}) == "0-8: 1 7, 9-9: 9");
}

TEST_CASE("runs are joined if they touch or overlap") {
  CHECK(joined({1, 6}) == "0-2: 1, 4-4: 6");
  CHECK(joined({2, 6}) == "0-4: 2 6");
  CHECK(joined({5, 6}) == "0-6: 5 6");
  CHECK(joined({2, 7, 9}) == "0-9: 2 7 9");
  CHECK(joined({2, 8, 9}) == "0-7: 2 8, 9-9: 9");
}

TEST_CASE("each run goes to the worker with the least load") {
  const std::vector<CostedRun> runs{{{}, 5}, {{}, 4}, {{}, 3}, {{}, 1}};
  CHECK(share_out(runs, {0, 0}) == std::vector<double>{6, 7});
  CHECK(share_out(runs, {10, 0, 2}) == std::vector<double>{10, 8, 7});
  CHECK(share_out({}, {1, 2}) == std::vector<double>{1, 2});
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
