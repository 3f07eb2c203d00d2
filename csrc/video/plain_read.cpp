#include "video/plain_read.h"

#include "base/hash.h"
#include "index/builders.h"
#include "io/memory_source.h"
#include "video/video_reader.h"

namespace avdec {
namespace {

std::shared_ptr<Input> open_fetched_file(const PlainRead& read, const FetchedFile& file,
                                         Hash& state) {
  state.add(file.stamp.value_or(0));
  return std::make_shared<Input>(std::make_unique<MemorySource>(file.content), 0, std::nullopt,
                                 read.limits, std::make_shared<Stats>());
}

// Null if it is no regular file of that version.
std::shared_ptr<Input> open_listed_file(const PlainRead& read, Hash& state) {
  FileStatus status;
  std::unique_ptr<Source> file = open_regular_file(read.path, status);
  if (!file || (!read.version.empty() &&
                read.version != concatenate(status.size, " ", status.modified_nanoseconds))) {
    return nullptr;
  }
  state.add(status.inode);
  state.add(status.modified_nanoseconds);
  return std::make_shared<Input>(std::move(file), read.offset, read.length, read.limits,
                                 std::make_shared<Stats>());
}

const StreamHeader* only_video_of(const Container& container) {
  const StreamHeader* video = nullptr;
  for (const StreamHeader& header : container.streams()) {
    if (header.codec->codec_type != AVMEDIA_TYPE_VIDEO || header.is_cover_art) continue;
    if (video) return nullptr;
    video = &header;
  }
  const bool is_plain = video && video->mp4_track && video->obstacle.empty() &&
                        ff::avcodec_find_decoder(video->codec->codec_id);
  return is_plain ? video : nullptr;
}

bool is_as_expected(const VideoIndex& index, const PlainRead& read) {
  int width = index.geometry.width, height = index.geometry.height;
  if (read.rotate && index.geometry.orientation.transpose) std::swap(width, height);
  return std::ssize(index.frames) == read.frame_count && width == read.width &&
         height == read.height;
}

uint64_t read_or_throw(const PlainRead& read, const std::optional<FetchedFile>& fetched,
                       uint8_t* pixels, std::span<double> seconds) {
  Hash hash;
  const std::shared_ptr<Input> input =
      fetched ? open_fetched_file(read, *fetched, hash) : open_listed_file(read, hash);
  if (!input) return 0;
  input->watch().begin(read.timeout_seconds, nullptr);
  Container container(input);
  const StreamHeader* const header = only_video_of(container);
  if (!header) return 0;
  read.limits.check_pixels(header->codec->width, header->codec->height);
  hash.add(container.fingerprint());
  const uint64_t state = hash.value() | 1;
  const bool is_checked = state == read.checked_state && (!fetched || fetched->stamp);
  std::optional<VideoIndex> table =
      index_from_table(container, *header, {.has_checked_joins = is_checked});
  if (!table || !is_as_expected(*table, read)) return 0;

  const auto index = std::make_shared<const VideoIndex>(*std::move(table));
  VideoReader reader(container, *header, index, /*threads=*/1);
  FrameOutput output(for_stream(read.specs, index->geometry, read.rotate), pixels,
                     read.frame_indices, reader.watch());
  reader.read(output, {.replaces_damaged = false, .expects_more = false});
  for (size_t i = 0; i < seconds.size(); ++i) {
    seconds[i] = index->seconds_of(index->frames[read.frame_indices[i]].ticks);
  }
  // The state vouches for the check of the joins, where there has been one.
  return index->has_checked_joins ? state : state ^ 2;
}

}  // namespace

uint64_t read_plainly(const PlainRead& read, const std::optional<FetchedFile>& fetched,
                      uint8_t* pixels, std::span<double> seconds) {
  try {
    return read_or_throw(read, fetched, pixels, seconds);
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace avdec
