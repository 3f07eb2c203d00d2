#include "index/clip_finder.h"

#include <algorithm>
#include <string_view>

#include "ffmpeg/picture_decoder.h"

namespace avdec {
namespace {

// In other formats, the header's tags are those that FFmpeg's probe last saw in the packets.
constexpr std::string_view kFormatsWithTags[] = {"mov", "matroska", "mxf"};

}  // namespace

void ClipFinder::add(int32_t packet_index, const std::function<ByteView()>& read_packet,
                     const PacketFacts& facts, const Classifier& classifier) {
  const uint64_t key = facts.sequence_key;
  if (key == 0 || facts.is_broken) return;
  const bool is_new = beginnings_.empty() || beginnings_.back().sequence_key != key;
  if (is_new) beginnings_.push_back({packet_index, key});
  if (!is_new && !facts.is_start) return;
  const auto sample = [&] { return make_packet({classifier.headers(), read_packet()}); };
  if (beginnings_.size() == 1) {
    if (!is_first_sample_a_start_) first_sample_ = sample();
    is_first_sample_a_start_ |= facts.is_start;
    return;
  }
  if (first_sample_) ask_about_first_clip();
  if (tags_.contains(key)) return;
  const Owned<AVCodecParameters> codec = parameters_with(defaults_);
  // These would take the first clip's tags from the extradata, and need nothing else of it.
  if (codec->codec_id == AV_CODEC_ID_AV1 || codec->codec_id == AV_CODEC_ID_MPEG2VIDEO) {
    codec->extradata_size = 0;
  }
  if (const Answer answer = ask_decoder(*codec, *sample()); answer.is_sound)
    tags_[key] = answer.tags;
}

// A muxer copies the first clip's tags into the container, and those say nothing of other clips.
// Even a damaged sample will do here, since the extradata is this clip's.
void ClipFinder::ask_about_first_clip() {
  const Owned<AVPacket> sample = std::move(first_sample_);
  if (std::ranges::count(kFormatsWithTags, container_.format())) {
    defaults_ = tags_of(*header_.codec);
  }
  tags_[beginnings_[0].sequence_key] = ask_decoder(*parameters_with(defaults_), *sample).tags;
  const ColorTags stated = ask_decoder(*parameters_with({}), *sample).tags;
  const auto forget_if_stated = [&](auto tag) {
    if (stated.*tag != ColorTags{}.*tag) defaults_.*tag = ColorTags{}.*tag;
  };
  forget_if_stated(&ColorTags::matrix);
  forget_if_stated(&ColorTags::range);
  forget_if_stated(&ColorTags::primaries);
  forget_if_stated(&ColorTags::transfer);
  forget_if_stated(&ColorTags::chroma_location);
}

Owned<AVCodecParameters> ClipFinder::parameters_with(const ColorTags& tags) const {
  Owned<AVCodecParameters> codec = copy_of(*header_.codec);
  set_tags(*codec, tags);
  return codec;
}

ClipFinder::Answer ClipFinder::ask_decoder(const AVCodecParameters& codec, AVPacket& sample) {
  Input& input = container_.input();
  PictureDecoder decoder(codec, input.limits(), {});
  const auto discard = [](Owned<AVFrame>) {};
  ++input.stats().packets_decoded;
  const bool is_sound = decoder.decode(sample, 0, discard) && decoder.drain(discard);
  return {decoder.color_tags(), is_sound};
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
