#include "demux/part_demuxer.h"

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "demux/formats.h"
#include "demux/packet_repairs.h"
#include "ffmpeg/color_tags.h"
#include "ffmpeg/versions.h"

namespace avdec {
namespace {

// FFmpeg's own default; it has to lie above ours for the clearer error to be the one raised.
constexpr int64_t kFFmpegMaxStreams = 1000;

int refuse_to_open(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
  return AVERROR(EPERM);
}

struct Dictionaries {
  explicit Dictionaries(size_t count) : items(count) {}
  Dictionaries(const Dictionaries&) = delete;
  Dictionaries& operator=(const Dictionaries&) = delete;
  ~Dictionaries() {
    for (AVDictionary*& item : items) ff::av_dict_free(&item);
  }
  std::vector<AVDictionary*> items;
};

}  // namespace

PartDemuxer::PartDemuxer(Input& input, FileView view, Fragments fragments)
    : input_(input), avio_(input, std::move(view)) {
  if (input.size() == 0) throw Error(ErrorKind::kInvalidMedia, "the file is empty");
  // Later parts are of the same format.
  const AVInputFormat* known_format = format_from_signature(input);
  Dictionaries options(1);
  AVDictionary** open_options = options.items.data();
  check_allocation(ff::av_dict_set(open_options, "format_whitelist", kAllowedFormats, 0));
  check_allocation(ff::av_dict_set(open_options, "protocol_whitelist", "none", 0));

  AVFormatContext* context = own(ff::avformat_alloc_context()).release();
  context->pb = avio_.context();
  if (fragments == Fragments::kFirst) context->flags |= AVFMT_FLAG_IGNIDX;
  context->io_open = &refuse_to_open;
  context->interrupt_callback = avio_.interrupt_callback();
  context->max_streams = static_cast<int>(
      std::clamp<int64_t>(input.limits().max_streams, kFFmpegMaxStreams, INT_MAX - 1) + 1);
  const std::string name = name_for_probing(input);
  const int status = ff::avformat_open_input(&context, name.c_str(), known_format, open_options);
  context_.reset(context);  // null on failure: FFmpeg has freed it
  avio_.rethrow();
  if (status == AVERROR(EINVAL) && !known_format) {
    throw Error(ErrorKind::kInvalidMedia,
                "not a media file in a supported format (avdec does not open playlists or other "
                "files that refer to further files)");
  }
  if (status < 0) {
    throw Error(ErrorKind::kInvalidMedia, "not a readable media file: ", ff::describe(status),
                ff::advice_on_newer_av(header_text(input)));
  }
  input.limits().check_streams(context_->nb_streams);
  if (!header_suffices()) probe();
  input.limits().check_streams(context_->nb_streams);
}

std::string_view PartDemuxer::format() const {
  const std::string_view names = context_->iformat->name;
  return names.substr(0, names.find(','));
}

bool PartDemuxer::header_suffices() {
  const std::string_view name = format();
  if (name != "mov" && name != "matroska" && name != "avi" && name != "wav" && name != "flac") {
    return false;
  }
  // Without a frame duration in the header, Matroska's frame rate has to be estimated.
  return std::none_of(
      context_->streams, context_->streams + context_->nb_streams, [&](const AVStream* stream) {
        return name == "matroska" && stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
               !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
               stream->avg_frame_rate.num == 0;
      });
}

void PartDemuxer::probe() {
  if (std::exchange(is_probed_, true)) return;
  Dictionaries options(context_->nb_streams);
  const int max_pixels = input_.limits().pixels_for_ffmpeg();
  std::vector<std::pair<int, int>> sizes;
  std::vector<ColorTags> tags;
  for (unsigned i = 0; i < context_->nb_streams; ++i) {
    sizes.emplace_back(stream(i).codecpar->width, stream(i).codecpar->height);
    tags.push_back(tags_of(*stream(i).codecpar));
  }
  for (AVDictionary*& item : options.items) {
    check_allocation(ff::av_dict_set_int(&item, "max_pixels", max_pixels, 0));
  }
  // A failure leaves streams undescribed, which matters only if they are then asked for.
  ff::avformat_find_stream_info(context_.get(),
                                options.items.empty() ? nullptr : options.items.data());
  avio_.rethrow();
  // The probe erases a size that is past the cap, which would hide why nothing decodes.
  for (size_t i = 0; i < sizes.size(); ++i) {
    AVCodecParameters& codec = *stream(i).codecpar;
    if (codec.width == 0) std::tie(codec.width, codec.height) = sizes[i];
    // It also leaves the tags of the last packet that it saw, which may be of a later clip.
    if (format() == "matroska") set_tags(codec, tags[i]);
  }
}

void PartDemuxer::select(int stream_index) {
  if (stream_index >= static_cast<int>(context_->nb_streams)) {
    throw Error(ErrorKind::kDamagedMedia, "the file changed while it was open");
  }
  selected_ = stream_index;
  for (int i = 0; i < static_cast<int>(context_->nb_streams); ++i) {
    stream(i).discard = i == stream_index ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
}

bool PartDemuxer::read(AVPacket& packet) {
  const bool is_first = std::exchange(unread_, false);
  while (true) {
    input_.watch().check();
    ff::av_packet_unref(&packet);
    const int status = ff::av_read_frame(context_.get(), &packet);
    avio_.rethrow();
    if (status == AVERROR(ENOMEM)) {
      throw Error(ErrorKind::kDamagedMedia, "a packet is too large to allocate");
    }
    if (status == AVERROR(EAGAIN) && !context_->pb->eof_reached) continue;
    if (status < 0) return false;
    // An empty packet would tell a decoder that the stream has ended.
    if (packet.stream_index != selected_ || packet.size <= 0) continue;
    repair_packet(packet, stream(selected_), format(), is_first);
    return true;
  }
}

bool PartDemuxer::seek_to_timestamp(int64_t timestamp) {
  return seek(timestamp, AVSEEK_FLAG_BACKWARD);
}

bool PartDemuxer::seek_to_byte(int64_t position) {
  return seek(position, AVSEEK_FLAG_BYTE);
}

bool PartDemuxer::seek(int64_t target, int flags) {
  unread_ = false;
  const int status = ff::av_seek_frame(context_.get(), selected_, target, flags);
  avio_.rethrow();
  return status >= 0;
}

}  // namespace avdec
