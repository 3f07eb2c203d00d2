#include "index/clip_finder.h"

#include <algorithm>
#include <string_view>

#include "ffmpeg/picture_decoder.h"

namespace avdec {
namespace {

// In other formats, the header's tags are those that FFmpeg's probe last saw in the packets.
constexpr std::string_view kFormatsWithTags[] = {"mov", "matroska", "mxf"};

}  // namespace

void ClipFinder::add(int32_t packet_index, ByteView packet, const PacketFacts& facts,
                     const Classifier& classifier) {
  const uint64_t key = facts.sequence_key;
  if (key == 0 || facts.is_broken) return;
  const bool is_new = beginnings_.empty() || beginnings_.back().sequence_key != key;
  if (is_new) beginnings_.push_back({packet_index, key});
  if (!is_new && !facts.is_start) return;
  const auto sample = [&] { return make_packet({classifier.headers(), packet}); };
  if (beginnings_.size() == 1) {
    if (!is_first_sample_a_start_) first_sample_ = sample();
    is_first_sample_a_start_ |= facts.is_start;
    return;
  }
  if (first_sample_) ask_about_first_clip();
  if (tags_.contains(key)) return;
  if (const std::optional<ColorTags> tags = ask_decoder(*sample(), defaults_)) tags_[key] = *tags;
}

// A muxer copies the first clip's tags into the container, and those say nothing of other clips.
void ClipFinder::ask_about_first_clip() {
  const Owned<AVPacket> sample = std::move(first_sample_);
  if (std::ranges::count(kFormatsWithTags, container_.format()))
    defaults_ = tags_of(*header_.codec);
  const std::optional<ColorTags> stated = ask_decoder(*sample, {});
  const std::optional<ColorTags> tags = ask_decoder(*sample, defaults_);
  tags_[beginnings_[0].sequence_key] = tags.value_or(tags_of(*header_.codec));
  if (!stated) return;
  const auto forget_if_stated = [&](auto tag) {
    if ((*stated).*tag != ColorTags{}.*tag) defaults_.*tag = ColorTags{}.*tag;
  };
  forget_if_stated(&ColorTags::matrix);
  forget_if_stated(&ColorTags::range);
  forget_if_stated(&ColorTags::primaries);
  forget_if_stated(&ColorTags::transfer);
  forget_if_stated(&ColorTags::chroma_location);
}

std::optional<ColorTags> ClipFinder::ask_decoder(AVPacket& sample, const ColorTags& defaults) {
  const Owned<AVCodecParameters> codec = own(ff::avcodec_parameters_alloc());
  check_allocation(ff::avcodec_parameters_copy(codec.get(), header_.codec.get()));
  set_tags(*codec, defaults);
  // These would take the first clip's tags from the extradata, and need nothing else of it.
  if (codec->codec_id == AV_CODEC_ID_AV1 || codec->codec_id == AV_CODEC_ID_MPEG2VIDEO) {
    codec->extradata_size = 0;
  }
  Input& input = container_.input();
  PictureDecoder decoder(*codec, input.limits(), {});
  const auto discard = [](Owned<AVFrame>) {};
  ++input.stats().packets_decoded;
  if (!decoder.decode(sample, 0, discard) || !decoder.drain(discard)) return std::nullopt;
  return decoder.color_tags();
}

std::vector<Clip> ClipFinder::clips() const {
  std::vector<Clip> clips;
  if (beginnings_.size() < 2) return clips;
  for (const auto& [packet_index, key] : beginnings_) {
    const auto found = tags_.find(key);
    clips.push_back({packet_index, found == tags_.end() ? defaults_ : found->second});
  }
  return clips;
}

}  // namespace avdec
