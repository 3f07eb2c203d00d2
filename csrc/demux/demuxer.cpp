#include "demux/demuxer.h"

#include <algorithm>

#include "demux/later_descriptions.h"
#include "demux/mp4_boxes.h"
#include "demux/packet_repairs.h"

namespace avdec {
namespace {

FileView without_boxes(FileView view, std::span<const int64_t> hidden_boxes) {
  for (const int64_t position : hidden_boxes) view.patches.push_back(mp4::free_type_at(position));
  return view;
}

std::vector<int> streams_of_kind(PartDemuxer& demuxer, AVMediaType kind) {
  std::vector<int> found;
  for (int i = 0; i < static_cast<int>(demuxer.context().nb_streams); ++i) {
    const AVStream& stream = demuxer.stream(i);
    if (stream.codecpar->codec_type == kind &&
        !(stream.disposition & AV_DISPOSITION_ATTACHED_PIC)) {
      found.push_back(i);
    }
  }
  return found;
}

// Null where the header is beyond reading.
std::unique_ptr<PartDemuxer> open_if_readable(Input& input, FileView view,
                                              PartDemuxer::Fragments fragments) {
  try {
    return std::make_unique<PartDemuxer>(input, std::move(view), fragments);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidMedia) throw;
    return nullptr;
  }
}

}  // namespace

Demuxer::Demuxer(Input& input, FileLayout* layout, std::span<const int64_t> hidden_boxes,
                 PartDemuxer::Fragments fragments)
    : input_(input),
      layout_(layout),
      sees_all_boxes_(hidden_boxes.empty()),
      part_(layout ? layout->part_at(0) : std::make_shared<const FilePart>()),
      first_(input, without_boxes(part_->view, hidden_boxes), fragments) {}

void Demuxer::select(int stream_index) {
  first_.select(stream_index);
}

bool Demuxer::read(AVPacket& packet) {
  while (true) {
    if (!is_part_empty_ && current().read(packet)) {
      if (later_) adapt_to_first_part(packet);
      if (later_ && packet.pos >= 0 && packet.pos < part_->start) continue;  // `moov` lists it
      if (later_ || announced_ || !part_->descriptions.empty()) follow_description(packet);
      return true;
    }
    const std::optional<int64_t> next = layout_ ? layout_->start_after(part_->start) : std::nullopt;
    if (!next) return false;
    enter(*next);
  }
}

bool Demuxer::seek_to_timestamp(int64_t timestamp, int64_t position) {
  if (layout_ && !enter(layout_->start_of_part_with(position))) return false;
  const AVRational time_base = current().selected().time_base;
  return current().seek_to_timestamp(
      later_ ? ff::av_rescale_q(timestamp, first_.selected().time_base, time_base) : timestamp);
}

// Returns whether the part has the stream.
bool Demuxer::enter(int64_t start) {
  if (start != part_->start) {
    later_.reset();
    descriptions_.clear();
    part_ = layout_->part_at(start);
    is_part_empty_ = start > 0 && !open_later_part();
  }
  return !is_part_empty_;
}

// The stream goes on in the one that has the same place among those of its kind.
bool Demuxer::open_later_part() {
  const AVMediaType kind = first_.selected().codecpar->codec_type;
  const std::vector<int> own = streams_of_kind(first_, kind);
  const size_t place = std::ranges::find(own, first_.selected().index) - own.begin();
  if (place == own.size()) return false;
  auto demuxer = open_if_readable(input_, part_->view, PartDemuxer::Fragments::kAll);
  if (!demuxer) return false;
  const std::vector<int> others = streams_of_kind(*demuxer, kind);
  if (place >= others.size()) return false;
  demuxer->select(others[place]);
  later_ = std::move(demuxer);
  return true;
}

void Demuxer::adapt_to_first_part(AVPacket& packet) {
  packet.stream_index = first_.selected().index;
  if (packet.pos >= 0) packet.pos += part_->view.origin;
  for (int64_t* ticks : {&packet.pts, &packet.dts, &packet.duration}) {
    if (*ticks == AV_NOPTS_VALUE) continue;
    *ticks = ff::av_rescale_q(*ticks, later_->selected().time_base, first_.selected().time_base);
  }
  // A header may be repeated in the midst of one recording, whose sound then has no priming.
  keep_start(packet);
}

void Demuxer::follow_description(AVPacket& packet) {
  const AVCodecParameters& first = *first_.selected().codecpar;
  const Description description = description_at(packet.pos);
  if (!description || !can_follow(first, *description)) return make_undecodable(packet);
  // A decoder of video may start at any keyframe.
  const bool may_be_start =
      first.codec_type == AVMEDIA_TYPE_VIDEO && packet.flags & AV_PKT_FLAG_KEY;
  // FFmpeg finds its own by counting packets, which an edit upsets.
  const bool is_doubtful = !new_extradata_of(packet).empty();
  if (is_doubtful || needs_announcing(announced_ ? *announced_ : first, *description) ||
      (may_be_start && needs_announcing(first, *description))) {
    announce(packet, extradata_of(*description));
  }
  announced_ = description;
}

Demuxer::Description Demuxer::description_at(int64_t position) {
  const auto several = part_->descriptions.find(current().selected().id);
  const bool is_alone = several == part_->descriptions.end();
  const uint32_t number = is_alone ? 1 : several->second.number_at(position);
  if (!descriptions_.contains(number)) {
    descriptions_[number] = is_alone ? Description(copy_of(*current().selected().codecpar))
                                     : read_description(several->second, number);
  }
  return descriptions_[number];
}

Demuxer::Description Demuxer::read_description(const Mp4Descriptions& descriptions,
                                               uint32_t number) {
  std::optional<Patch> patch = descriptions.isolate(number);
  if (!patch) return nullptr;
  FileView view = part_->view;
  std::erase_if(view.patches, [&](const Patch& other) {
    return other.position >= patch->position &&
           other.position < patch->position + std::ssize(patch->bytes);
  });
  view.patches.push_back(*std::move(patch));
  const auto demuxer = open_if_readable(input_, std::move(view), PartDemuxer::Fragments::kFirst);
  const int stream_index = current().selected().index;
  if (!demuxer || std::cmp_greater_equal(stream_index, demuxer->context().nb_streams))
    return nullptr;
  return copy_of(*demuxer->stream(stream_index).codecpar);
}

}  // namespace avdec
