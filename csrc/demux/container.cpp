#include "demux/container.h"

#include <utility>

#include "base/hash.h"
#include "demux/obstacles.h"

namespace avdec {
namespace {

constexpr size_t kFingerprintEdgeBytes = 8192;

// Ogg and short transport streams have no average, and there the base rate stands in.
AVRational frame_rate_of(const AVStream& stream) {
  for (const AVRational rate : {stream.avg_frame_rate, stream.r_frame_rate}) {
    if (rate.num > 0 && rate.den > 0) return rate;
  }
  return {0, 1};
}

bool has_known_packets(std::string_view format, const AVStream& stream) {
  // These describe a stream only by its packets.
  if (format == "mpegts" || format == "mpeg" || format == "flv") {
    return stream.codecpar->width > 0 || stream.codecpar->sample_rate > 0;
  }
  return stream.nb_frames > 0 || ff::avformat_index_get_entries_count(&stream) > 0;
}

StreamHeader read_header(Input& input, Demuxer& demuxer, int stream_index, const Mp4Movie* mp4) {
  AVFormatContext& context = demuxer.context();
  const AVStream& stream = demuxer.stream(stream_index);
  const Mp4Track* track = mp4 ? mp4->find(stream.id) : nullptr;
  Owned<AVCodecParameters> codec = copy_of(*stream.codecpar);
  const AVDictionaryEntry* language = ff::av_dict_get(stream.metadata, "language", nullptr, 0);
  const int best = ff::av_find_best_stream(&context, codec->codec_type, -1, -1, nullptr, 0);
  const AVRational pixel_aspect =
      stream.sample_aspect_ratio.num ? stream.sample_aspect_ratio : codec->sample_aspect_ratio;
  const bool is_cover_art = stream.disposition & AV_DISPOSITION_ATTACHED_PIC;
  return {
      .stream_index = stream.index,
      .codec = std::move(codec),
      .time_base = stream.time_base,
      .frame_rate = frame_rate_of(stream),
      .base_frame_rate = stream.r_frame_rate,
      .pixel_aspect = pixel_aspect,
      .start_pts = stream.start_time,
      .duration_ticks = stream.duration,
      .frame_count = stream.nb_frames,
      .is_cover_art = is_cover_art,
      .is_best = best == stream.index,
      .is_default = (stream.disposition & AV_DISPOSITION_DEFAULT) != 0,
      .has_known_packets = has_known_packets(demuxer.format(), stream),
      .obstacle = find_obstacle(input, demuxer, stream, track),
      .language = language ? language->value : "",
      .mp4_track = mp4 && !mp4->is_fragmented && !is_cover_art ? track : nullptr,
      .fragmented_track = mp4 && mp4->is_fragmented && !is_cover_art ? track : nullptr,
      .long_track = nullptr,
  };
}

}  // namespace

Container::Container(std::shared_ptr<Input> input, bool trusts_sample_tables)
    : input_(std::move(input)),
      trusts_sample_tables_(trusts_sample_tables),
      mp4_(read_mp4_movie(*input_)),
      layout_(*input_, mp4()),
      long_track_(mp4_ ? LongTrack::find(*mp4_) : std::nullopt) {
  if (!mp4_ && describe_plain_sound()) return;
  // Among several of a kind, FFmpeg's "best" goes by the sizes of all the samples.
  knows_one_fragment_ = mp4_ && mp4_->is_fragmented && mp4_->count_tracks("vide") == 1 &&
                        mp4_->count_tracks("soun") <= 1;
  std::unique_ptr<Demuxer> demuxer =
      knows_one_fragment_ ? open_first_fragment() : open_without_long_track();
  format_ = demuxer->format();
  AVFormatContext& context = demuxer->context();
  const Mp4Movie* mp4 = mp4_ && format_ == "mov" ? &*mp4_ : nullptr;
  bool has_media = false;
  for (unsigned i = 0; i < context.nb_streams; ++i) {
    streams_.push_back(read_header(*input_, *demuxer, i, mp4));
    StreamHeader& header = streams_.back();
    if (long_track_ && header.mp4_track == &long_track_->track()) {
      header.long_track = &*long_track_;
      header.duration_ticks = std::min(header.duration_ticks, long_track_->edit_ticks());
    }
    const AVMediaType kind = header.codec->codec_type;
    has_media |= kind == AVMEDIA_TYPE_VIDEO || kind == AVMEDIA_TYPE_AUDIO;
  }
  if (!has_media) throw Error(ErrorKind::kInvalidMedia, "the file holds neither video nor audio");
  if (!knows_one_fragment_) spare_ = std::move(demuxer);
}

std::unique_ptr<Container> Container::of_plain_sound(std::shared_ptr<Input> input) {
  std::unique_ptr<Container> container(new Container(std::move(input), Undescribed()));
  return container->describe_plain_sound() ? std::move(container) : nullptr;
}

bool Container::describe_plain_sound() {
  input_->pin(0, kFingerprintEdgeBytes);  // one read in place of a dozen small ones
  std::optional<StreamHeader> header;
  if ((wav_ = read_wav_header(*input_))) {
    format_ = "wav";
    if (may_be_compressed(*input_, *wav_)) wav_.reset();
    if (wav_) header = plain_header(*wav_);
  } else if ((flac_ = read_flac_header(*input_))) {
    format_ = "flac";
    header = plain_header(*input_, *flac_);
  } else if (trusts_sample_tables_ && (mp3_ = read_mp3_header(*input_))) {
    format_ = "mp3";
    header = plain_header(*input_, *mp3_);
  }
  if (!header) {
    input_->pin(0, 0);
    return false;
  }
  streams_.push_back(*std::move(header));
  return true;
}

void Container::complete_frame_rates() {
  if (!knows_one_fragment_) return;
  // Selecting the last stream shows that all are still there.
  std::unique_ptr<Demuxer> demuxer = borrow_demuxer(streams_.back().stream_index);
  for (StreamHeader& header : streams_) {
    header.frame_rate = frame_rate_of(demuxer->stream(header.stream_index));
  }
  knows_one_fragment_ = false;
  give_back(std::move(demuxer));
}

std::unique_ptr<Demuxer> Container::open_without_long_track() {
  return std::make_unique<Demuxer>(
      *input_, &layout_, long_track_ ? long_track_->table_positions() : std::span<const int64_t>());
}

// The layout costs a read for each fragment, so it is asked only if the first is bad.
std::unique_ptr<Demuxer> Container::open_first_fragment() {
  const auto open = [&](FileLayout* layout) {
    return std::make_unique<Demuxer>(*input_, layout, std::span<const int64_t>(),
                                     PartDemuxer::Fragments::kFirst);
  };
  try {
    return open(nullptr);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidMedia) throw;
    return open(&layout_);
  }
}

bool Container::has_packets(int stream_index) {
  const StreamHeader& header = streams_.at(stream_index);
  if (header.has_known_packets) return true;
  if (header.mp4_track) return header.mp4_track->sample_count > 0;
  return borrow_demuxer(stream_index)->read(*make_packet());
}

uint64_t Container::fingerprint() {
  Hash hash;
  hash.add(input_->size());
  if (mp4_ && !mp4_->is_fragmented) {
    hash.add(mp4_->content);
  } else {
    const int64_t tail = std::max<int64_t>(0, input_->size() - kFingerprintEdgeBytes);
    for (const int64_t offset : {int64_t{0}, tail}) {
      hash.add(input_->read(offset, kFingerprintEdgeBytes));
    }
  }
  return hash.value();
}

std::unique_ptr<Demuxer> Container::borrow_demuxer(int stream_index) {
  std::unique_ptr<Demuxer> demuxer;
  const bool needs_long_track = streams_.at(stream_index).long_track;
  {
    const std::lock_guard lock(spare_mutex_);
    if (spare_ && (!needs_long_track || spare_->sees_all_boxes())) demuxer = std::move(spare_);
  }
  if (!demuxer)
    demuxer =
        needs_long_track ? std::make_unique<Demuxer>(*input_, &layout_) : open_without_long_track();
  demuxer->select(stream_index);
  return demuxer;
}

void Container::give_back(std::unique_ptr<Demuxer> demuxer) {
  const std::lock_guard lock(spare_mutex_);
  if (demuxer->is_unread()) spare_ = std::move(demuxer);
}

}  // namespace avdec
