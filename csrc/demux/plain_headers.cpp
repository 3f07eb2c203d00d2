#include "demux/plain_headers.h"

#include <climits>

namespace avdec {
namespace {

StreamHeader only_stream(AVCodecID codec, int sample_rate, int channels, int64_t length) {
  StreamHeader header{};
  header.codec = own(ff::avcodec_parameters_alloc());
  header.codec->codec_type = AVMEDIA_TYPE_AUDIO;
  header.codec->codec_id = codec;
  header.codec->sample_rate = sample_rate;
  header.codec->ch_layout.nb_channels = channels;
  header.time_base = {1, sample_rate};
  header.duration_ticks = length;
  header.is_best = true;
  header.has_known_packets = length > 0;
  return header;
}

}  // namespace

std::optional<StreamHeader> plain_header(const WavLayout& wav) {
  const WavFormat& format = wav.format;
  const bool is_integer = format.tag == 1 && format.sample_bits == 16;
  const bool is_float = format.tag == 3 && format.sample_bits == 32;
  if (!(is_integer || is_float) || wav.has_id3_tag || format.channels < 1 || format.channels > 2 ||
      format.block_bytes != format.channels * format.sample_bits / 8 || format.sample_rate < 1 ||
      format.sample_rate > INT_MAX) {
    return std::nullopt;
  }
  return only_stream(is_integer ? AV_CODEC_ID_PCM_S16LE : AV_CODEC_ID_PCM_F32LE,
                     static_cast<int>(format.sample_rate), format.channels,
                     wav.data_bytes / format.block_bytes);
}

std::optional<StreamHeader> plain_header(Input& input, const FlacLayout& flac) {
  const FlacStreamInfo stream = parse_stream_info(flac.stream_info);
  const Bytes sync = input.read(flac.frames_position, 2);
  if (!flac.is_plain || stream.sample_rate < 1 || stream.total_samples < 1 || sync.size() < 2 ||
      big_endian(sync.data(), 2) >> 1 != 0x7ffc) {
    return std::nullopt;
  }
  StreamHeader header =
      only_stream(AV_CODEC_ID_FLAC, stream.sample_rate, stream.channels, stream.total_samples);
  set_extradata(*header.codec, flac.stream_info);
  return header;
}

StreamHeader plain_header(Input& input, const Mp3Layout& mp3) {
  constexpr int kTicksPerSecond = 14'112'000;  // a multiple of every rate
  const Mp3Frame& frame = mp3.first_frame;
  const int64_t ticks_per_sample = kTicksPerSecond / frame.sample_rate;
  // Without a count of frames, FFmpeg estimates it from the bit rate.
  const int64_t ticks =
      mp3.stated_frames
          ? (mp3.stated_frames * frame.length - mp3.priming - mp3.padding) * ticks_per_sample
          : ff::av_rescale_q(input.size() - mp3.frames_position,
                             {8, static_cast<int>(mp3.bit_rate)}, {1, kTicksPerSecond});
  StreamHeader header = only_stream(AV_CODEC_ID_MP3, frame.sample_rate, frame.channels, ticks);
  ff::av_channel_layout_default(&header.codec->ch_layout, frame.channels);
  header.codec->bit_rate = mp3.bit_rate;
  header.time_base = {1, kTicksPerSecond};
  header.start_pts = (mp3.priming + mp3.decoder_delay) * ticks_per_sample;
  header.has_known_packets = true;
  return header;
}

}  // namespace avdec
