#include <doctest/doctest.h>

#include <random>
#include <set>
#include <string>

#include "video/pruning.h"

namespace avdec {
namespace {

// Each picture is one letter, and a packet's bytes are the letters of its pictures.
struct Picture {
  char letter;
  Slots reads;
  Slots writes;
  bool is_shown = true;
};
using Packet = std::vector<Picture>;

// A packet is wanted if one of its pictures is named in `wanted`.
std::vector<InspectedPacket> window_of(const std::vector<Packet>& packets,
                                       std::string_view wanted) {
  std::vector<InspectedPacket> window;
  for (const Packet& packet : packets) {
    InspectedPacket item{static_cast<int32_t>(window.size()), nullptr, {}, false, false};
    Bytes letters;
    for (const Picture& picture : packet) {
      item.facts.pictures.push_back(
          {letters.size(), 1, picture.reads, picture.writes, picture.is_shown});
      letters.push_back(picture.letter);
      item.is_wanted |= wanted.find(picture.letter) != wanted.npos;
      item.shows_frame |= picture.is_shown;
    }
    item.packet = make_packet({letters});
    window.push_back(std::move(item));
  }
  return window;
}

// What reaches the decoder.
std::string letters_in(const std::vector<InspectedPacket>& window) {
  std::string letters;
  for (const InspectedPacket& item : window) {
    if (item.is_needed) letters.append(item.packet->data, item.packet->data + item.packet->size);
  }
  return letters;
}

std::string kept(const std::vector<Packet>& packets, std::string_view wanted,
                 Slots needed_later = 0) {
  std::vector<InspectedPacket> window = window_of(packets, wanted);
  prune(window, needed_later);
  return letters_in(window);
}

TEST_SUITE_BEGIN("prune");

TEST_CASE("with one slot, a frame needs the references before it and nothing else") {
  const std::vector<Packet> gop{{{'I', 1, 1}}, {{'P', 1, 1}}, {{'a', 1, 0}},
                                {{'b', 1, 0}}, {{'Q', 1, 1}}, {{'c', 1, 0}}};
  CHECK(kept(gop, "") == "");
  CHECK(kept(gop, "I") == "I");
  CHECK(kept(gop, "b") == "IPb");
  CHECK(kept(gop, "ac") == "IPaQc");
  CHECK(kept(gop, "a", kAllSlots) == "IPaQ");
}

TEST_CASE("a slot that is overwritten before it is read need not be filled") {
  const std::vector<Packet> gop{{{'K', 0, 0xff}}, {{'A', 1, 2}}, {{'B', 1, 2}},
                                {{'C', 1, 4}},    {{'d', 2, 0}}, {{'e', 6, 0}}};
  CHECK(kept(gop, "d") == "KBd");
  CHECK(kept(gop, "e") == "KBCe");
  CHECK(kept(gop, "", 4) == "KC");
}

TEST_CASE("a packet that is needed in part loses the bytes of its other pictures") {
  const std::vector<Packet> gop{
      {{'K', 0, 0xff}}, {{'A', 1, 2, false}, {'B', 1, 4, false}, {'c', 2, 0}}, {{'d', 4, 0}}};
  std::vector<InspectedPacket> for_later = window_of(gop, "d"), for_own = window_of(gop, "c");
  prune(for_later, 0);
  CHECK(letters_in(for_later) == "KBd");
  CHECK_FALSE(for_later[1].shows_frame);
  prune(for_own, 0);
  CHECK(letters_in(for_own) == "KAc");
  CHECK(for_own[1].shows_frame);
}

TEST_CASE("bytes that belong to no picture stay") {
  std::vector<InspectedPacket> window = window_of({{}}, "");
  window[0].packet = make_packet({Bytes{'<', 'x', 'x', 'x', '|', 'y', 'y', '>'}});
  SUBCASE("in a packet without pictures") {
    prune(window, 0);
    CHECK(letters_in(window) == "<xxx|yy>");
  }
  SUBCASE("round a picture that is cut out") {
    window[0].facts.pictures = {{1, 3, 0, 1, false}, {5, 2, 0, 2, false}};
    prune(window, 2);
    CHECK(letters_in(window) == "<|yy>");
  }
}

TEST_CASE("a packet with new headers is kept, and so is what it depends on") {
  std::vector<InspectedPacket> window =
      window_of({{{'I', 1, 1}}, {{'a', 1, 0}}, {{'b', 1, 0}}}, "");
  window[2].facts.changes_headers = true;
  prune(window, 0);
  CHECK(letters_in(window) == "Ib");
}

TEST_CASE("what is kept is what following the references forwards finds") {
  std::mt19937 random;
  const auto few_slots = [&] { return static_cast<Slots>(1 << random() % 8 | 1 << random() % 8); };
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    std::vector<Packet> packets(1);
    std::string wanted;
    std::set<char> ancestors_in_slot[8], expected;
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      const Picture picture{letter, few_slots(), static_cast<Slots>(few_slots() & random()),
                            random() % 3 > 0};
      std::set<char> ancestors{letter};
      for (int slot = 0; slot < 8; ++slot) {
        if (picture.reads >> slot & 1) ancestors.merge(std::set(ancestors_in_slot[slot]));
      }
      for (int slot = 0; slot < 8; ++slot) {
        if (picture.writes >> slot & 1) ancestors_in_slot[slot] = ancestors;
      }
      packets.back().push_back(picture);
      if (!picture.is_shown) continue;
      packets.emplace_back();
      if (random() % 6 > 0) continue;
      wanted += letter;
      expected.merge(ancestors);
    }
    const int later_slot = round % 8;
    expected.merge(ancestors_in_slot[later_slot]);
    REQUIRE(kept(packets, wanted, 1 << later_slot) ==
            std::string(expected.begin(), expected.end()));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
