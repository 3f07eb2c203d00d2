#include "audio/other_rates.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace avdec {
namespace {

constexpr int kUsualRates[] = {8000,  11025, 12000, 16000, 22050, 24000,
                               32000, 44100, 48000, 64000, 88200, 96000};
constexpr int64_t kShortestClipPackets = 4;
// Timestamps may have come through a clock of milliseconds.
constexpr double kRoundingErrorSeconds = 0.0011;
// Those of a live recording, and of Vorbis's overlapping blocks, are this far off.
constexpr double kLooseStampSeconds = 0.03;
constexpr double kLargestPaceMismatch = 0.005;
// The priming of one clip and the padding of the one before overlap at a join.
constexpr double kMostOverlappingPackets = 3.2;
// The evidence that a finding needs. Steps are far more common than a change of pace.
constexpr int kWeightOfPace = 2;
constexpr int kWeightOfStep = 3;
constexpr int kLeastRejections = 3;
// These keep the work small whatever the timestamps are.
constexpr int kMostTrials = 1024;
constexpr int kMostBlindTrials = 64;

bool is_stuck(const Stamp& stamp, const Stamp& next) {
  return next.stamped_seconds() - stamp.stamped_seconds() <
         std::min(kRoundingErrorSeconds, stamp.packet_seconds / 4);
}

// Stamps that lie on a straight line, whose pace is then within these bounds.
struct Line {
  size_t first, last;
  double slowest = -INFINITY, fastest = INFINITY;

  bool allows(double pace) const {
    return slowest <= pace * (1 + kLargestPaceMismatch) &&
           fastest >= pace * (1 - kLargestPaceMismatch);
  }
};

Line line_from(std::span<const Stamp> stamps, size_t first, double margin_seconds) {
  Line line{first, first};
  for (size_t i = first + 1; i < stamps.size(); ++i) {
    if (!stamps[i].is_stored) continue;
    const double counted = stamps[i].counted_seconds - stamps[first].counted_seconds;
    const double stamped = stamps[i].stamped_seconds() - stamps[first].stamped_seconds();
    const double slowest = std::max(line.slowest, (stamped - margin_seconds) / counted);
    const double fastest = std::min(line.fastest, (stamped + margin_seconds) / counted);
    if (slowest > fastest) break;
    line = {first, i, slowest, fastest};
  }
  return line;
}

// Stamps from one step to the next. A muxer lets no timestamp go back, so after a step back they
// stick until they have caught up.
struct Stretch {
  size_t first, end;
  double start_seconds;  // as stamped, before the muxer made them stick
  double end_seconds;
  bool has_caught_up;  // if not, those two are only upper bounds
};

class RateFinder {
 public:
  RateFinder(const AudioIndex& index, std::span<const Stamp> stamps, double tick_seconds,
             JoinEvidence& evidence)
      : index_(index),
        stamps_(stamps),
        rate_(index.format.sample_rate),
        rounding_seconds_(std::max(kRoundingErrorSeconds, 1.1 * tick_seconds)),
        evidence_(evidence) {
    const double packet_seconds =
        std::ranges::max(stamps, {}, &Stamp::packet_seconds).packet_seconds;
    const bool has_priming = index.codec == AV_CODEC_ID_AAC || index.codec == AV_CODEC_ID_VORBIS;
    overlap_seconds_ = has_priming ? kMostOverlappingPackets * packet_seconds : kLooseStampSeconds;
  }

  std::vector<ForeignClip> find() {
    std::vector<ForeignClip> clips = by_pace(rounding_seconds_);
    std::vector<ForeignClip> loose = by_pace(rounding_seconds_ + kLooseStampSeconds);
    // The loose view finds what jitter breaks up, but not just where it begins.
    std::erase_if(loose, [&](const ForeignClip& wide) {
      return std::ranges::any_of(clips, [&](const ForeignClip& clip) {
        const int64_t shared = std::min(clip.end_packet, wide.end_packet) -
                               std::max(clip.first_packet, wide.first_packet);
        return shared > 0 &&
               (wide.end_packet - wide.first_packet - shared) * stamps_[0].packet_seconds < 1;
      });
    });
    clips.insert(clips.end(), loose.begin(), loose.end());
    return clips.empty() ? by_start() : clips;
  }

 private:
  int64_t packet_at(size_t stamp) const {
    return stamp < stamps_.size() ? stamps_[stamp].packet_index : std::ssize(index_.packets);
  }
  size_t next_stored(size_t stamp) const {
    while (++stamp < stamps_.size() && !stamps_[stamp].is_stored) continue;
    return stamp;
  }
  double counted_seconds(size_t first, size_t end) const {
    const Stamp& last = stamps_[end - 1];
    return last.counted_seconds + last.packet_seconds - stamps_[first].counted_seconds;
  }

  struct Guess {
    int weight;  // of the evidence so far
    int rate;
  };

  // The first rate that the packets prove, or that they allow and the evidence makes likely.
  std::optional<int> borne_out(size_t first, size_t end, std::span<const Guess> guesses,
                               int needed) {
    if (guesses.empty()) return std::nullopt;
    const bool is_blind = guesses[0].weight <= 0;
    if (is_blind ? ++blind_trial_count_ > kMostBlindTrials : ++trial_count_ > kMostTrials)
      return std::nullopt;
    const int64_t first_packet = packet_at(first), end_packet = packet_at(end);
    const int as_told = evidence_.count_rejected(first_packet, end_packet, rate_);
    const int weight_of_start = evidence_.weight_of_start(first_packet);
    for (const auto [weight, rate] : guesses) {
      const bool is_likely = weight + weight_of_start >= needed;
      if (!is_likely && as_told < kLeastRejections) continue;
      const int as_guessed = evidence_.count_rejected(first_packet, end_packet, rate);
      if (is_likely ? as_guessed <= as_told : as_guessed == 0) return rate;
    }
    return std::nullopt;
  }

  std::vector<ForeignClip> by_pace(double margin_seconds) {
    std::vector<ForeignClip> clips;
    bool has_kept_time = false;  // if it never has, the clock is wrong throughout
    for (size_t first = 0; first + 1 < stamps_.size();) {
      const Line line = line_from(stamps_, first, margin_seconds);
      if (line.last == first) break;
      first = line.last;
      const int64_t packet_count = packet_at(line.last) - packet_at(line.first);
      if (line.allows(1)) has_kept_time |= packet_count >= kShortestClipPackets;
      if (line.allows(1) || !has_kept_time || packet_count < kShortestClipPackets) continue;
      for (const int rate : kUsualRates) {
        const double pace = static_cast<double>(rate_) / rate;
        if (!line.allows(pace)) continue;
        const auto [begin, end] = extent_of(line, pace, margin_seconds);

        // No faulty clock is off by just the ratio of 44.1 to 48 kHz.
        const bool is_odd_ratio = (rate % 11025 == 0) != (rate_ % 11025 == 0);
        const double drift = counted_seconds(line.first, line.last) * std::abs(pace - 1);
        const bool lasts = drift > kLargestJitterSeconds + margin_seconds;
        const bool is_precise =
            margin_seconds < kLooseStampSeconds && packet_count >= 2 * kShortestClipPackets;
        if (begin == 0 || !(lasts || is_precise)) continue;
        const Guess guess{lasts * (1 + is_odd_ratio), rate};
        if (!borne_out(begin, end, {&guess, 1}, kWeightOfPace)) continue;
        clips.push_back({packet_at(begin), packet_at(end)});
        break;
      }
    }
    return clips;
  }

  // The line before has taken the first stamps of the clip, and the join has disturbed some.
  std::pair<size_t, size_t> extent_of(const Line& line, double pace, double margin_seconds) const {
    const auto offset_of = [&](size_t i) {
      return stamps_[i].stamped_seconds() - pace * stamps_[i].counted_seconds;
    };
    size_t begin = line.first;
    for (size_t i = begin; i-- > 0;) {
      if (!stamps_[i].is_stored) continue;
      const bool is_on_line = std::abs(offset_of(i) - offset_of(line.first)) <= 2 * margin_seconds;
      begin = i;
      if (!is_on_line && (i == 0 || !is_stuck(stamps_[i - 1], stamps_[i]))) break;
    }
    return {begin, next_stored(line.last)};
  }

  std::vector<Stretch> stretches() const {
    const double margin =
        2 * rounding_seconds_ + (index_.codec == AV_CODEC_ID_VORBIS ? kLooseStampSeconds : 0);
    const auto step_after = [&](size_t i) {
      return stamps_[i + 1].error_seconds - stamps_[i].error_seconds;
    };
    const size_t last = stamps_.size() - 1;
    std::vector<Stretch> found{{0, 0, 0, 0, true}};
    const auto close = [&](size_t end, double error_seconds) {
      found.back().end = end;
      found.back().end_seconds =
          stamps_[0].counted_seconds + counted_seconds(0, end) + error_seconds;
    };
    for (size_t i = 0; i < last;) {
      const bool sticks = is_stuck(stamps_[i], stamps_[i + 1]);
      if (!sticks && std::abs(step_after(i)) <= margin) {
        ++i;
        continue;
      }
      size_t settled = i + 1;
      while (settled < last && is_stuck(stamps_[settled], stamps_[settled + 1])) ++settled;
      const bool was_stuck = sticks || settled > i + 1;
      const bool has_caught_up = !was_stuck || (settled < last && step_after(settled) <= margin);
      settled += was_stuck && has_caught_up;
      const double error = stamps_[settled].error_seconds;
      const double step = error - stamps_[i].error_seconds;
      if (step > margin || step < -overlap_seconds_ || !found.back().has_caught_up) {
        close(i + 1, stamps_[i].error_seconds);
        found.push_back({i + 1, 0, stamps_[i + 1].counted_seconds + error, 0, has_caught_up});
      }
      i = settled;
    }
    close(last + 1, stamps_[last].error_seconds);
    return found;
  }

  double true_seconds(double stamped_seconds, int rate) const {
    return stamped_seconds * rate_ / rate;
  }

  // Whether a stretch at this rate begins where the sound before it ends. In Ogg, the step comes at
  // the start of the page that has the join.
  bool continues(const Stretch& stretch, int rate, double end_seconds, int previous_rate) const {
    const double first_gap = true_seconds(stretch.start_seconds, rate) - end_seconds;
    const double leeway = counted_seconds(stretch.first, next_stored(stretch.first));
    const double last_gap =
        first_gap + true_seconds(leeway, rate) - true_seconds(leeway, previous_rate);
    const double slack =
        evidence_.has_video() || evidence_.is_ogg() ? kLooseStampSeconds : 2 * rounding_seconds_;
    const double overlap = true_seconds(overlap_seconds_, std::min({rate, previous_rate, rate_}));
    return std::max(first_gap, last_gap) >= -overlap &&
           (std::min(first_gap, last_gap) <= slack || !stretch.has_caught_up);
  }

  // Where a clip's picture outlasts its sound, the next clip begins at a keyframe, after a gap.
  bool begins_with_picture(const Stretch& stretch, int rate, double end_seconds) {
    const double start = true_seconds(stretch.start_seconds, rate);
    return stretch.has_caught_up && start >= end_seconds - overlap_seconds_ &&
           evidence_.has_keyframe_within(start - overlap_seconds_ / 3,
                                         start + overlap_seconds_ * 2 / 3);
  }

  double end_of(const Stretch& stretch, int rate, double previous_end_seconds) const {
    if (stretch.has_caught_up) return true_seconds(stretch.end_seconds, rate);
    return previous_end_seconds + true_seconds(counted_seconds(stretch.first, stretch.end), rate);
  }

  // Whether what follows the first of `rest` shows that it has this rate.
  bool ends_as_if(std::span<const Stretch> rest, int rate, double end_seconds) {
    const double own_end = end_of(rest[0], rate, end_seconds);
    const auto steps = [](const Stretch& one, const Stretch& next) {
      return std::abs(next.start_seconds - one.end_seconds) > kLargestJitterSeconds;
    };
    if (rest.size() > 1 && steps(rest[0], rest[1])) {
      return rest[1].has_caught_up && continues(rest[1], rate_, own_end, rate) &&
             !continues(rest[1], rate_, end_of(rest[0], rate_, end_seconds), rate_);
    }
    return std::ranges::adjacent_find(rest, steps) == rest.end() &&
           !evidence_.video_ends_near(rest.back().end_seconds) &&
           evidence_.video_ends_near(rest.size() > 1 ? true_seconds(rest.back().end_seconds, rate)
                                                     : own_end);
  }

  // The evidence that `rest` begins with a clip of `rate`, after one of the header's rate. A fit
  // that chance gives now and then weighs 1, and one that it seldom gives 2.
  int weight_of_change(std::span<const Stretch> rest, int rate, double end_seconds) {
    const Stretch& stretch = rest[0];
    const double step = stretch.start_seconds - end_seconds;
    const bool is_large = std::abs(step) > kLargestJitterSeconds;
    const bool is_seamless = continues(stretch, rate, end_seconds, rate_);
    const bool is_striking = is_seamless && is_large && stretch.has_caught_up;
    // A clip that was cut without encoding brings a lead-in, which is squeezed in picture and
    // sound.
    const double squeeze =
        step < 0 && stretch.has_caught_up ? evidence_.video_squeeze_seconds(end_seconds) : 0;
    if (squeeze > 0 && (!is_striking || std::abs(squeeze + step) < kLargestJitterSeconds)) return 0;
    if (!is_seamless && !(is_large && begins_with_picture(stretch, rate, end_seconds))) {
      // Clips of several lower rates stick together, so that no one rate fits.
      return is_large && step < 0 && rate < rate_ &&
             !begins_with_picture(stretch, rate_, -INFINITY);
    }
    int weight = is_striking ? 2 : 1;
    // Ogg shows no end of a clip, and Vorbis has the same codebooks only for rates that lie close.
    weight += evidence_.is_ogg() && std::abs(rate - rate_) < rate_ / 10;
    if (evidence_.has_video() && stretch.has_caught_up) {
      weight -= begins_with_picture(stretch, rate_, end_seconds) +
                !begins_with_picture(stretch, rate, end_seconds);
    }
    if (weight >= 0 && ends_as_if(rest, rate, end_seconds)) {
      return is_striking ? weight + 2 : 2;
    }
    const bool ends_as_told = rest.size() == 1 && evidence_.video_ends_near(stretch.end_seconds);
    return ends_as_told ? weight - 2 : weight;
  }

  int rate_of(std::span<const Stretch> rest, int previous_rate, double end_seconds) {
    const Stretch& stretch = rest[0];
    // Time that really goes back was not written by one muxer: another recording begins there.
    const double step_back =
        stamps_[stretch.first - 1].stamped_seconds() - stamps_[stretch.first].stamped_seconds();
    if (step_back > kLargestJitterSeconds && !evidence_.is_ogg()) return rate_;
    if (previous_rate != rate_) {
      // Whatever else it may be, it is not decoded unless it is sure to have the header's rate.
      if (stretch.has_caught_up && continues(stretch, previous_rate, end_seconds, previous_rate))
        return previous_rate;
      if (stretch.has_caught_up && continues(stretch, rate_, end_seconds, previous_rate))
        return rate_;
      const bool is_back = !begins_with_picture(stretch, previous_rate, end_seconds) &&
                           begins_with_picture(stretch, rate_, end_seconds);
      return is_back ? rate_ : previous_rate;
    }
    if (packet_at(stretch.first) < kShortestClipPackets ||
        stretch.end - stretch.first < kShortestClipPackets) {
      return rate_;
    }
    const bool is_large = std::abs(stretch.start_seconds - end_seconds) > kLargestJitterSeconds;
    std::vector<Guess> guesses;
    for (const int rate : kUsualRates | std::views::reverse) {
      if (rate == rate_) continue;
      const int weight = weight_of_change(rest, rate, end_seconds);
      if (weight > 0 || is_large) guesses.push_back({weight, rate});
    }
    std::ranges::stable_sort(guesses, std::greater(), &Guess::weight);
    return borne_out(stretch.first, stretch.end, guesses, kWeightOfStep).value_or(rate_);
  }

  std::vector<ForeignClip> by_start() {
    const std::vector<Stretch> all = stretches();
    std::vector<ForeignClip> clips;
    int rate = rate_;
    double end_seconds = all[0].end_seconds;
    for (std::span rest = std::span(all).subspan(1); !rest.empty(); rest = rest.subspan(1)) {
      const Stretch& stretch = rest[0];
      rate = rate_of(rest, rate, end_seconds);
      const double own_end =
          rate == rate_ ? stretch.end_seconds : end_of(stretch, rate, end_seconds);
      if (rate != rate_) {
        const double seconds = true_seconds(counted_seconds(stretch.first, stretch.end), rate);
        const bool ends_within_page = rest.size() > 1 && next_stored(stretch.end) > stretch.end + 1;
        const size_t end = ends_within_page ? next_stored(stretch.end) : stretch.end;
        const double rest_of_page = ends_within_page ? counted_seconds(stretch.end, end) : 0;
        const bool is_open_ended = rest.size() == 1 && !stretch.has_caught_up;
        const double until = is_open_ended ? std::max(own_end, evidence_.video_seconds()) : own_end;
        clips.push_back({packet_at(stretch.first), packet_at(end),
                         std::max(seconds, until - end_seconds) + rest_of_page});
      }
      end_seconds = own_end;
    }
    return clips;
  }

  const AudioIndex& index_;
  std::span<const Stamp> stamps_;
  int rate_;  // the header's
  double rounding_seconds_;
  double overlap_seconds_;
  JoinEvidence& evidence_;
  int trial_count_ = 0;
  int blind_trial_count_ = 0;  // of rates that no evidence points to
};

}  // namespace

std::vector<ForeignClip> find_other_rates(const AudioIndex& index, std::span<const Stamp> stamps,
                                          double tick_seconds, JoinEvidence& evidence) {
  if (stamps.size() < 2 * kShortestClipPackets) return {};
  return RateFinder(index, stamps, tick_seconds, evidence).find();
}

}  // namespace avdec
