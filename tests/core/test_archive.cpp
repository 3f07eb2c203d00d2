// The stored form of an index. The bytes here are of released versions, which have to stay
// readable.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "audio/audio_index.h"
#include "index/archive.h"
#include "index/video_index.h"

namespace avdec {
namespace {

VideoIndex video_index() {
  VideoIndex index;
  index.version = 1;
  index.tier = IndexTier::kDecode;
  index.packets = {{48, 0, 100, 7}, {148, 2, 20, 5}, {168, 1, 10, 6}, {-1, 3, 30, 6}};
  index.frames = {{0, 0, 0}, {1, 2, 2}, {3, 3, 3}};
  index.frame_hashes = {1, UINT64_MAX, 64};
  index.starts = {{0, 0}, {3, 2}};
  index.header_sets = {{3, {0xaa, 0xbb}}};
  index.damage = {{1, true}, {2, false}};
  index.stray_packet_count = 3;
  index.headers_change = true;
  index.reorder_depth = 4;
  index.geometry = {64, 48, {true, false, true}};
  index.time_base = {1, 25};
  index.first_pts = -2;
  index.last_duration_ticks = 5;
  return index;
}

// Worked out from the format: n is stored as 2n and -n as 2n - 1, seven bits a byte.
// clang-format off
const Bytes kStoredVideo{
    2, 4, 6, 2, 8,                        // version, tier, strays, changing headers, depth
    0x80, 1, 96, 2, 0, 2,                 // geometry
    2, 50, 3, 10,                         // clock
    8, 96, 0xc8, 1, 40, 0xd1, 2,          // four packets: positions,
    0, 4, 1, 4,                           //   timestamps,
    0xc8, 1, 0x9f, 1, 19, 40,             //   sizes,
    14, 3, 2, 0,                          //   checksums
    6, 0, 2, 4, 0, 4, 2, 0, 4, 2,         // three frames
    4, 0, 6, 0, 4,                        // two starts
    4, 2, 2, 2, 1,                        // two damaged packets
    2, 6, 4, 0xaa, 0xbb,                  // one header set
    2, 1, 0x80, 1,                        // hashes
};
// clang-format on

VideoIndex joined_video_index() {
  VideoIndex index = video_index();
  index.version = 2;
  index.sequence_key = 9;
  index.clips = {{0, {}},
                 {3,
                  {AVCOL_SPC_RGB, AVCOL_RANGE_JPEG, AVCOL_PRI_BT2020, AVCOL_TRC_SMPTE2084,
                   AVCHROMA_LOC_LEFT, true}}};
  return index;
}

Bytes stored_joined_video() {
  Bytes stored = kStoredVideo;
  stored[0] = 4;
  const Bytes key_and_clips{18, 4, 0, 4, 0, 4, 4, 0, 0, 6, 0, 4, 18, 32, 2, 2};
  stored.insert(stored.end(), key_and_clips.begin(), key_and_clips.end());
  return stored;
}

AudioIndex audio_index() {
  AudioIndex index;
  index.origin = AudioIndexOrigin::kDecode;
  index.format = {48000, 2, AV_SAMPLE_FMT_FLTP, -0.25};
  index.codec = AV_CODEC_ID_AAC;
  index.samples_per_packet = 1024;
  index.changes_configuration = true;
  index.duration = 1.5;
  index.packets = {{10, AV_NOPTS_VALUE, 300, UINT32_MAX}, {310, INT64_MAX, 200, 0}};
  index.first_samples = {0, 1000, 2024, 2030};
  index.irregular = {{0, 24, 0, PacketState::kGood}, {1, 0, 3, PacketState::kDamaged}};
  index.spans = {{0, 1000, 48000, 0}, {1000, 1030, 44100, 1.25}};
  index.layout_packets = {1};
  return index;
}

// Nothing if the bytes are refused as corrupt. Any other exception fails the test.
template <typename Index>
std::optional<Index> load(const Bytes& stored) {
  try {
    return Index::from_bytes(stored);
  } catch (const Error& error) {
    REQUIRE(error.kind() == ErrorKind::kArgument);
    return std::nullopt;
  }
}

template <typename Index>
void check_only_whole_loads(Bytes stored) {
  CHECK(load<Index>(stored).has_value());
  for (auto end = stored.begin(); end != stored.end(); ++end) {
    INFO("cut to ", end - stored.begin(), " bytes");
    CHECK_FALSE(load<Index>({stored.begin(), end}).has_value());
  }
  stored.push_back(0);
  CHECK_FALSE(load<Index>(stored).has_value());
}

// The archive has no checksum, so another value may load. `check` says whether it is safe to use.
template <typename Index>
void alter_each_byte(const Bytes& stored, const std::function<void(const Index&)>& check) {
  int loaded_count = 0;
  for (size_t position = 0; position < stored.size(); ++position) {
    for (int value = 0; value < 256; ++value) {
      INFO("byte ", position, " is ", value);
      Bytes altered = stored;
      altered[position] = value;
      const std::optional<Index> index = load<Index>(altered);
      if (index) check(*index);
      loaded_count += index && altered != stored;
    }
  }
  CHECK(loaded_count > 0);
}

TEST_SUITE_BEGIN("archive");

TEST_CASE("integers are zigzag varints") {
  Bytes highest(10, 0xff), lowest(10, 0xff);
  highest.front() = 0xfe;
  highest.back() = lowest.back() = 1;
  const std::vector<std::pair<int64_t, Bytes>> cases{{0, {0}},
                                                     {-1, {1}},
                                                     {1, {2}},
                                                     {-64, {0x7f}},
                                                     {64, {0x80, 1}},
                                                     {150, {0xac, 2}},
                                                     {INT64_MAX, highest},
                                                     {INT64_MIN, lowest}};
  for (const auto& [value, stored] : cases) {
    ArchiveWriter writer;
    writer.integer(value);
    CHECK(writer.finish() == stored);
    CHECK(ArchiveReader(stored).integer() == value);
  }
}

TEST_CASE("the reader refuses overlong integers, and counts that its bytes cannot hold") {
  Bytes overlong(11, 0x80);
  overlong.back() = 0;
  CHECK_THROWS_AS(ArchiveReader(overlong).integer(), Error);
  CHECK(ArchiveReader(Bytes{4, 0, 0}).count() == 2);
  CHECK_THROWS_AS(ArchiveReader(Bytes{6, 0, 0}).count(), Error);
  CHECK_THROWS_AS(ArchiveReader(Bytes{1, 0, 0}).count(), Error);
}

TEST_CASE("a video index is stored as the format says") {
  CHECK(video_index().to_bytes() == kStoredVideo);
  CHECK(joined_video_index().to_bytes() == stored_joined_video());
  CHECK(VideoIndex::from_bytes(stored_joined_video()).to_bytes() == stored_joined_video());
}

TEST_CASE("a video index comes back whole, with its packets linked to frames") {
  const VideoIndex index = VideoIndex::from_bytes(kStoredVideo);
  CHECK(index.to_bytes() == kStoredVideo);
  CHECK(index.packets == video_index().packets);
  CHECK(index.frame_of_packet == std::vector<int32_t>{0, -1, 1, 2});
}

TEST_CASE("an audio index comes back whole") {
  const AudioIndex index = AudioIndex::from_bytes(audio_index().to_bytes());
  CHECK(index.origin == AudioIndexOrigin::kDecode);
  CHECK(index.format.sample_rate == 48000);
  CHECK(index.format.channels == 2);
  CHECK(index.format.sample_format == AV_SAMPLE_FMT_FLTP);
  CHECK(index.format.start_seconds == -0.25);
  CHECK(index.codec == AV_CODEC_ID_AAC);
  CHECK(index.samples_per_packet == 1024);
  CHECK(index.changes_configuration);
  CHECK(index.duration == 1.5);
  CHECK(index.packets == audio_index().packets);
  CHECK(index.first_samples == audio_index().first_samples);
  CHECK(index.irregularity_of(0).dropped_front == 24);
  CHECK(index.irregularity_of(1).dropped_back == 3);
  CHECK(index.irregularity_of(1).state == PacketState::kDamaged);
  REQUIRE(index.spans.size() == 2);
  CHECK(index.spans[1].first_sample == 1000);
  CHECK(index.spans[1].length == 1030);
  CHECK(index.spans[1].sample_rate == 44100);
  CHECK(index.spans[1].seconds == 1.25);
  CHECK(index.layout_packets == std::vector<int64_t>{1});
}

TEST_CASE("an index that is cut anywhere, or has a byte more, is refused") {
  check_only_whole_loads<VideoIndex>(kStoredVideo);
  check_only_whole_loads<VideoIndex>(stored_joined_video());
  check_only_whole_loads<AudioIndex>(audio_index().to_bytes());
}

TEST_CASE("an index of another version is refused") {
  Bytes video = stored_joined_video(), audio = audio_index().to_bytes();
  video[0] = audio[0] = 100;
  CHECK_FALSE(load<VideoIndex>(video).has_value());
  CHECK_FALSE(load<AudioIndex>(audio).has_value());
}

TEST_CASE("a video index that contradicts itself is refused") {
  VideoIndex index = video_index();
  SUBCASE("no frames") {
    index.frames.clear(), index.frame_hashes.clear();
  }
  SUBCASE("no starts") {
    index.starts.clear();
  }
  SUBCASE("no start for the first frame") {
    index.starts[0].first_frame_index = 1;
  }
  SUBCASE("a start twice") {
    index.starts.push_back(index.starts.back());
  }
  SUBCASE("a start past the frames") {
    index.starts[1].first_frame_index = 3;
  }
  SUBCASE("a frame before its start") {
    index.frames[2].packet_index = 2;
  }
  SUBCASE("a frame that ends before it begins") {
    index.frames[1].last_packet_index = 1;
  }
  SUBCASE("a frame past the packets") {
    index.frames[2].last_packet_index = 4;
  }
  SUBCASE("damage past the packets") {
    index.damage[1].packet_index = 4;
  }
  SUBCASE("headers before the packets") {
    index.header_sets[0].packet_index = -1;
  }
  SUBCASE("a clock that starts late") {
    index.frames[0].ticks = 1;
  }
  SUBCASE("a clock that goes back") {
    index.frames[1].ticks = 4;
  }
  SUBCASE("an empty packet") {
    index.packets[1].size = 0;
  }
  SUBCASE("a position before the file") {
    index.packets[1].position = -2;
  }
  SUBCASE("no width") {
    index.geometry.width = 0;
  }
  SUBCASE("no time base") {
    index.time_base.den = 0;
  }
  SUBCASE("too deep a reordering") {
    index.reorder_depth = 17;
  }
  CHECK_FALSE(load<VideoIndex>(index.to_bytes()).has_value());
}

TEST_CASE("an altered video index is refused, or points only at what it has") {
  alter_each_byte<VideoIndex>(stored_joined_video(), [](const VideoIndex& index) {
    const auto is_packet = [&](int32_t i) { return i >= 0 && i < std::ssize(index.packets); };
    REQUIRE(std::ranges::all_of(index.frames, is_packet, &FrameEntry::packet_index));
    REQUIRE(std::ranges::all_of(index.frames, is_packet, &FrameEntry::last_packet_index));
    REQUIRE(std::ranges::all_of(index.starts, is_packet, &StartPoint::packet_index));
    REQUIRE(std::ranges::all_of(index.damage, is_packet, &DamagedPacket::packet_index));
    REQUIRE(std::ranges::all_of(index.header_sets, is_packet, &HeaderSet::packet_index));
    REQUIRE(std::ranges::all_of(index.clips, is_packet, &Clip::packet_index));
    REQUIRE(index.starts.at(0).first_frame_index == 0);
    REQUIRE(index.starts.back().first_frame_index < std::ssize(index.frames));
  });
}

TEST_CASE("an altered audio index is refused, or accounts for each sample") {
  alter_each_byte<AudioIndex>(audio_index().to_bytes(), [](const AudioIndex& index) {
    REQUIRE(index.first_samples.size() == index.packets.size() + 2);
    REQUIRE(std::ranges::is_sorted(index.first_samples));
    int64_t next_sample = 0;
    for (const AudioSpan& span : index.spans) {
      REQUIRE(span.first_sample == next_sample);
      REQUIRE(span.sample_rate > 0);
      next_sample += span.length;
    }
    REQUIRE(next_sample == index.first_samples.back());
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
