#include "audio/flac_source.h"

#include <algorithm>
#include <cstring>

#include "audio/flac_frames.h"
#include "audio/packet_decoder.h"

namespace avdec {
namespace {

constexpr int64_t kFlacWindowBytes = 16 * 1024;
// 65,535 samples of 8 channels and 33 bits, stored as they are.
constexpr int64_t kLargestFlacFrameBytes = 2'200'000;
// Files that were joined end to end restart their numbers, which a few looks along the file show.
// Without a total to compare the last frame with, there have to be more of them.
constexpr int kLooks = 3;
constexpr int kLooksWithoutTotal = 15;

struct Frame {
  int64_t position;
  int64_t first_sample;
  int length;

  int64_t end_sample() const { return first_sample + length; }
};

class FlacSource final : public SampleSource {
 public:
  FlacSource(Input& input, const StreamHeader& header, int64_t position, FlacFrameHeader first)
      : input_(input),
        header_(header),
        decoder_(*header.codec, header.time_base, input),
        first_(first),
        landmarks_{{position, 0, first.length}} {}

  // Finds the last frame and a few others. False if their numbers cannot be trusted.
  bool survey() {
    const auto total = static_cast<int64_t>(big_endian(header_.codec->extradata + 13, 5) & kTotal);
    const Frame first = landmarks_.front();
    const std::optional<Frame> last = find_last_frame();
    if (!last || (total && last->end_sample() != total)) return false;
    // The last frame of a file that was joined to one of the same length lies too far out.
    const auto largest_bytes = static_cast<int64_t>(big_endian(header_.codec->extradata + 7, 3));
    if (largest_bytes && !first_.counts_samples &&
        last->position - first.position > last->first_sample / first.length * largest_bytes) {
      return false;
    }
    const AVFrame* decoded = decode(*last, input_.size());
    if (!decoded) return false;
    format_ = {decoded->sample_rate, decoded->ch_layout.nb_channels,
               static_cast<AVSampleFormat>(decoded->format), 0.0};

    const int looks = total ? kLooks : kLooksWithoutTotal;
    for (int i = 1; i <= looks; ++i) {
      const int64_t position = first.position + (last->position - first.position) / (looks + 1) * i;
      if (position <= landmarks_.back().position) continue;
      const std::optional<Frame> frame = find_frame(position, last->position, 0, INT64_MAX);
      if (frame) landmarks_.push_back(*frame);
    }
    if (last->position > first.position) landmarks_.push_back(*last);
    return std::ranges::adjacent_find(landmarks_, [](const Frame& a, const Frame& b) {
             return a.end_sample() > b.first_sample;
           }) == landmarks_.end();
  }

  AudioFormat format() override { return format_; }

  double duration() override {
    return static_cast<double>(length()) * av_q2d({1, format_.sample_rate});
  }

  std::vector<AudioSpan> spans() override { return {{0, length(), format_.sample_rate, 0.0}}; }

  void read(int64_t first, int64_t count, bool, SampleSink& sink) override {
    input_.stats().seeks += first != next_sample_;
    const int64_t end = next_sample_ = first + count;
    std::optional<Frame> frame = frame_near(first);
    for (int64_t sample = first; sample < end;) {
      if (!frame || frame->first_sample > sample) {
        throw_damaged(sample, frame ? frame->first_sample : length());
      }
      const std::optional<Frame> next = frame_after(*frame);
      if (frame->end_sample() > sample) {
        const AVFrame* decoded = decode(*frame, next ? next->position : input_.size());
        if (!decoded) throw_damaged(sample, frame->end_sample());
        const int64_t size = std::min(end, frame->end_sample()) - sample;
        sink.write(*decoded, static_cast<int>(sample - frame->first_sample),
                   static_cast<int>(size));
        sample += size;
      }
      frame = next;
    }
    window_ = {};
  }

 private:
  static constexpr uint64_t kTotal = (uint64_t{1} << 36) - 1;

  [[noreturn]] static void throw_damaged(int64_t sample, int64_t end) {
    throw DamagedSamples(sample, end, "the FLAC frame with sample ", sample, " is damaged");
  }

  int64_t length() const { return landmarks_.back().end_sample(); }

  // At least `count` bytes from `position`, unless the file ends sooner.
  ByteView view(int64_t position, int64_t count) {
    count = std::min(count, input_.size() - position);
    const int64_t end = window_position_ + std::ssize(window_);
    if (position < window_position_ || position > end) {
      window_ = input_.read(position, std::max(count, kFlacWindowBytes));
      window_position_ = position;
    } else if (position + count > end) {
      const Bytes more = input_.read(end, std::max(position + count - end, kFlacWindowBytes));
      // The frame before `position` is still to be decoded.
      const int64_t stale =
          std::max<int64_t>(0, position - window_position_ - 4 * kFlacWindowBytes);
      window_.erase(window_.begin(), window_.begin() + stale);
      window_position_ += stale;
      window_.insert(window_.end(), more.begin(), more.end());
    }
    return ByteView(window_).subspan(position - window_position_);
  }

  std::optional<Frame> frame_at(int64_t position, ByteView data) const {
    const std::optional<FlacFrameHeader> header = parse_flac_frame_header(data);
    if (!header || header->format != first_.format ||
        header->counts_samples != first_.counts_samples) {
      return std::nullopt;
    }
    const int64_t unit = header->counts_samples ? 1 : first_.length;
    return Frame{position, header->number * unit, header->length};
  }

  // The first frame that starts in [position, limit) with a sample of [lowest, highest].
  std::optional<Frame> find_frame(int64_t position, int64_t limit, int64_t lowest,
                                  int64_t highest) {
    for (; position < limit; ++position) {
      const ByteView data = view(position, kLongestFlacHeader);
      if (data[0] != 0xff) {
        const void* mark = std::memchr(data.data(), 0xff, data.size());
        position += (mark ? static_cast<const uint8_t*>(mark) - data.data() : data.size()) - 1;
        continue;
      }
      const std::optional<Frame> frame = frame_at(position, data);
      if (frame && frame->first_sample >= lowest && frame->first_sample <= highest) return frame;
    }
    return std::nullopt;
  }

  // Asking for the exact number first keeps audio data that looks like a header from cutting a
  // frame.
  std::optional<Frame> frame_after(const Frame& frame) {
    const int64_t sample = frame.end_sample();
    if (sample >= length()) return std::nullopt;
    const int64_t limit = std::min(input_.size(), frame.position + kLargestFlacFrameBytes);
    const std::optional<Frame> next = find_frame(frame.position + 1, limit, sample, sample);
    return next ? next : find_frame(frame.position + 1, input_.size(), sample, length() - 1);
  }

  // Nothing if the format has changed by then.
  std::optional<Frame> find_last_frame() {
    const int64_t first = landmarks_.front().position;
    for (int64_t size = kFlacWindowBytes; size < 4 * kLargestFlacFrameBytes; size *= 4) {
      const int64_t start = std::max(first, input_.size() - size);
      const ByteView data = view(start, size);
      for (int64_t at = std::ssize(data) - 1; at >= 0; --at) {
        const ByteView rest = data.subspan(at);
        if (rest[0] == 0xff && parse_flac_frame_header(rest)) return frame_at(start + at, rest);
      }
      if (start == first) break;
    }
    return std::nullopt;
  }

  // A frame that starts at or shortly before a sample.
  Frame frame_near(int64_t sample) {
    const auto after = std::ranges::upper_bound(landmarks_, sample, {}, &Frame::first_sample);
    Frame low = after[-1];
    if (after == landmarks_.end()) return low;
    Frame high = *after;
    int64_t limit = high.position;  // no frame starts from here to `high`
    for (int step = 1; low.end_sample() <= sample && limit - low.position > kFlacWindowBytes;
         ++step) {
      const double bytes_per_sample = static_cast<double>(high.position - low.position) /
                                      static_cast<double>(high.first_sample - low.first_sample);
      const auto ahead = static_cast<double>(sample - low.first_sample - low.length);
      // Guesses by the bit rate converge fast on sound, and halving does on anything.
      const int64_t distance =
          step % 4 ? static_cast<int64_t>(ahead * bytes_per_sample) : (limit - low.position) / 2;
      const int64_t guess = std::clamp(low.position + distance, low.position + 1, limit - 1);
      const std::optional<Frame> frame =
          find_frame(guess, limit, low.end_sample(), high.first_sample - 1);
      if (frame && frame->first_sample <= sample) {
        low = *frame;
      } else {
        high = frame.value_or(high);
        limit = guess;
      }
    }
    return low;
  }

  // Null if the frame is damaged. Whatever follows it before `limit` is ignored.
  const AVFrame* decode(const Frame& frame, int64_t limit) {
    const int64_t size = std::min(limit - frame.position, kLargestFlacFrameBytes);
    std::copy_n(view(frame.position, size).begin(), size, resize_packet(*packet_, size).begin());
    static_cast<void>(decoder_.decode(packet_.get()));
    if (decoder_.frames().empty() || decoder_.frames()[0]->nb_samples != frame.length)
      return nullptr;
    return decoder_.frames()[0].get();
  }

  Input& input_;
  const StreamHeader& header_;
  PacketDecoder decoder_;
  FlacFrameHeader first_;
  std::vector<Frame> landmarks_;  // from the first frame to the last
  AudioFormat format_;
  Owned<AVPacket> packet_ = make_packet();
  int64_t window_position_ = 0;
  Bytes window_;
  int64_t next_sample_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_flac_source(Container& container, const StreamHeader& header) {
  if (container.format() != "flac" || header.codec->extradata_size != kStreamInfoBytes) {
    return nullptr;
  }
  Input& input = container.input();
  const std::optional<int64_t> position = find_first_flac_frame(input);
  if (!position) return nullptr;
  const auto first = parse_flac_frame_header(input.read(*position, kLongestFlacHeader));
  if (!first || first->number != 0) return nullptr;
  auto source = std::make_unique<FlacSource>(input, header, *position, *first);
  return source->survey() ? std::move(source) : nullptr;
}

}  // namespace avdec
