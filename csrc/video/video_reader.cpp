#include "video/video_reader.h"

#include <algorithm>
#include <iterator>

#include "base/parallel.h"
#include "video/work_queue.h"

namespace avdec {
namespace {

constexpr int32_t kLongestStepFrames = 32;  // a longer one is a jump
constexpr int64_t kMostPacketsToRedo = 8;

}  // namespace

VideoReader::VideoReader(Container& container, const StreamHeader& header,
                         std::shared_ptr<const VideoIndex> index, int threads)
    : container_(container),
      header_(header),
      index_(std::move(index)),
      threads_(threads),
      starts_(index_->starts),
      damage_(*index_),
      workers_(1) {
  limits().check_index_entries(std::ssize(index_->packets));
  limits().check_pixels(index_->geometry.width, index_->geometry.height);
}

void VideoReader::read(FrameOutput& output, ReadOptions options) {
  for (bool is_careful = false;; is_careful = !is_careful) {
    avoid_known_damage(output, options.replaces_damaged);
    const std::vector<int32_t> missing = output.missing_frames();
    if (missing.empty()) return;
    if (is_careful) {
      decode_carefully(plan_runs(*index_, starts_, missing).front(), output);
    } else {
      decode_quickly(missing, output, options.expects_more);
    }
  }
}

int64_t VideoReader::held_bytes() const {
  int64_t bytes =
      index_->packets.size() * (sizeof(PacketRecord) + sizeof(FrameEntry) + sizeof(int32_t));
  for (const Worker& worker : workers_) bytes += worker.decoder ? worker.decoder->held_bytes() : 0;
  return bytes;
}

void VideoReader::avoid_known_damage(FrameOutput& output, bool replaces_damaged) {
  int32_t searched_to = -1, last_good = -1;
  output.replace_missing([&](int32_t frame_index) {
    const std::optional<int32_t> cause = damage_.cause_for(frame_index, starts_);
    if (!cause) return frame_index;
    confirm_damage(*cause);
    for (int32_t i = frame_index - 1; replaces_damaged && i > searched_to; --i) {
      if (damage_.cause_for(i, starts_)) continue;
      last_good = i;
      break;
    }
    searched_to = frame_index;
    if (last_good >= 0) return last_good;
    const bool is_own = index_->frame_of_packet[*cause] == frame_index;
    throw Error(ErrorKind::kDamagedMedia, "frame ", frame_index,
                is_own ? " is damaged" : " depends on damaged data", " (video packet ", *cause,
                replaces_damaged ? "), and no good frame comes before it"
                                 : "); on_damage=\"previous\" gives the last good frame instead");
  });
}

// Damaged packets are not decoded, so nothing else would show that a stored index is from before a
// download's holes were filled.
void VideoReader::confirm_damage(int32_t packet_index) {
  if (confirmed_damage_.contains(packet_index)) return;
  PacketReader reader(container_, header_.stream_index, *index_);
  const auto last = std::min<int64_t>(packet_index + 1, std::ssize(index_->packets) - 1);
  for (int32_t i = std::max(0, packet_index - 1); i <= last; ++i) reader.read(i);
  confirmed_damage_.insert(packet_index);
}

void VideoReader::decode_quickly(std::span<const int32_t> frame_indices, FrameOutput& output,
                                 bool expects_more) {
  const std::vector<Run> runs = plan_runs(*index_, starts_, frame_indices);
  const bool stays_open = expects_more && is_worth_staying_open(runs);
  last_frame_index_ = frame_indices.back();
  const bool can_share = has_codec_threads(header_.codec->codec_id);
  std::vector<Stage> stages = schedule(*index_, runs, threads_, can_share);
  announce(stages);
  for (Stage& stage : stages) {
    put_continued_run_first(stage);
    decode_stage(stage, stays_open ? frame_indices.back() : -1, output);
  }
  container_.input().announce({});  // so that the source lets go of what was not needed after all
}

void VideoReader::announce(std::span<const int32_t> frame_indices) {
  if (frame_indices.empty()) return;
  const std::vector<Run> runs = plan_runs(*index_, starts_, frame_indices);
  announce(schedule(*index_, runs, threads_, has_codec_threads(header_.codec->codec_id)));
}

void VideoReader::announce(std::span<const Stage> stages) {
  if (!container_.input().may_be_remote()) return;
  std::vector<ByteRange> ranges;
  const RunDecoder* open = workers_[0].decoder.get();
  for (const Stage& stage : stages) {
    for (const CostedRun& item : stage.runs) {
      const bool goes_on = open && open->continues_into(item.run);
      const int32_t first = goes_on ? open->next_packet_index() : item.run.start.packet_index;
      std::ranges::copy(byte_ranges_for(*index_, first, item.run.last_packet_index),
                        std::back_inserter(ranges));
    }
  }
  container_.input().announce(ranges);
}

// Staying open costs the packets that a decoder holds back. After a jump the next request is likely
// to be another, and if it is not, little is lost where the last run was short.
bool VideoReader::is_worth_staying_open(std::span<const Run> runs) const {
  const int32_t step = runs.front().frame_indices.front() - last_frame_index_;
  return (step >= 0 && step <= kLongestStepFrames) ||
         runs.back().packet_count() > kMostPacketsToRedo;
}

void VideoReader::put_continued_run_first(Stage& stage) const {
  const RunDecoder* open = workers_[0].decoder.get();
  const auto found = std::ranges::find_if(
      stage.runs, [&](const CostedRun& item) { return open && open->continues_into(item.run); });
  if (found != stage.runs.end()) std::rotate(stage.runs.begin(), found, found + 1);
}

// The first worker gets the first run. The run that ends in `open_frame_index` stays open.
void VideoReader::decode_stage(const Stage& stage, int32_t open_frame_index, FrameOutput& output) {
  workers_.resize(stage.workers);
  std::vector<RunReport> reports(stage.runs.size());
  WorkQueue queue(stage);
  const std::optional<size_t> first_run = queue.take_run(0);
  int open_worker = 0;
  run_in_parallel(stage.workers, watch(), [&](int number) {
    Worker& worker = workers_[number];
    const auto deliver = [&](int32_t frame_index, const AVFrame& frame) {
      if (queue.pass_on(number, frame_index, frame)) return;
      output.write(frame_index, frame, worker.converters);
      while (const auto passed = queue.take_frame()) {
        output.write(passed->frame_index, *passed->frame, worker.converters);
      }
    };
    for (auto i = number == 0 ? first_run : queue.take_run(number); i; i = queue.take_run(number)) {
      const Run& run = stage.runs[*i].run;
      const bool stays_open = run.frame_indices.back() == open_frame_index;
      if (stays_open) open_worker = number;
      const RunMode mode = stays_open ? RunMode::kStayOpen : RunMode::kDrain;
      reports[*i] = decode(worker, stage.codec_threads, run, mode, deliver);
      // After trouble the rest is planned anew.
      if (reports[*i].frame_indices.size() < run.frame_indices.size()) queue.drop_waiting_runs();
    }
    while (const auto passed = queue.wait_for_frame(watch())) {
      output.write(passed->frame_index, *passed->frame, worker.converters);
    }
  });
  std::swap(workers_[0], workers_[open_worker]);

  std::vector<int32_t> done;
  for (const RunReport& report : reports) {
    if (index_->tier == IndexTier::kTable && (report.is_unexpected || !report.errors.empty())) {
      throw IndexContradicted("the frames do not match the sample table");
    }
    done.insert(done.end(), report.frame_indices.begin(), report.frame_indices.end());
  }
  output.mark_done(std::move(done));
}

// A start that is not as clean as it seemed looks like damage. To tell the two apart:
//
// 1. Decode the run from its own start, with one thread and nothing left out.
// 2. If its frames are sound, take them. Starts that failed on the way here were false, and are not
//    used again.
// 3. If errors spoil some of its frames, believe that only from a second start, or from the
//    stream's first packet. Then record the damage and take the other frames. read() asks again for
//    a good frame that a failing packet took with it.
// 4. Otherwise go back to 2 with a decode from the start before, and then from the first packet.
// 5. If even that leaves a frame wrong without an error to explain it, the index is wrong.
void VideoReader::decode_carefully(const Run& run, FrameOutput& output) {
  for (const StartPoint& start : starts_to_try(run)) {
    Attempt attempt = judge(run, start, decode_everything(run, start, output));
    if (attempt.verdict == Verdict::kSound) {
      forget_false_starts(run, start);
      return accept(std::move(attempt), output);
    }
    const bool is_second_start = start.packet_index != run.start.packet_index;
    const bool is_first_packet = start.packet_index == starts_.front().packet_index;
    if (attempt.verdict == Verdict::kDamaged && (is_second_start || is_first_packet)) {
      return accept(std::move(attempt), output);
    }
  }
  throw IndexContradicted(
      concatenate("frame ", run.frame_indices.front(),
                  " or a later one no longer decodes as it did when it was indexed"));
}

// The run's own, the one before it and the stream's first, without repeats.
std::vector<StartPoint> VideoReader::starts_to_try(const Run& run) const {
  const auto own = std::ranges::find(starts_, run.start.packet_index, &StartPoint::packet_index);
  const ptrdiff_t earlier_count = own - starts_.begin();
  std::vector<StartPoint> starts{*own};
  if (earlier_count >= 1) starts.push_back(own[-1]);
  if (earlier_count >= 2) starts.push_back(starts_.front());
  return starts;
}

RunReport VideoReader::decode_everything(const Run& run, const StartPoint& start,
                                         const FrameOutput& output) {
  Worker worker;  // a new one, so that nothing of the trouble is left in it
  return decode(worker, 1, {start, run.last_packet_index, run.frame_indices}, RunMode::kCareful,
                [&](int32_t frame_index, const AVFrame& frame) {
                  output.write(frame_index, frame, worker.converters);
                });
}

VideoReader::Attempt VideoReader::judge(const Run& run, const StartPoint& start,
                                        const RunReport& report) const {
  Attempt attempt{Verdict::kUnexplained, damage_, report.frame_indices};
  for (const DamagedPacket& error : report.errors) {
    // An earlier error has shown from one start only, which may itself be false.
    if (error.packet_index >= run.start.packet_index) attempt.damage.add(error);
  }
  const auto is_spoiled = [&](int32_t frame_index) {
    return attempt.damage.cause_for(frame_index, starts_).has_value();
  };
  std::erase_if(attempt.good_frame_indices, is_spoiled);

  const bool is_complete = attempt.good_frame_indices.size() == run.frame_indices.size();
  // Damage that spoils no wanted frame still explains why others are missing or out of order.
  const bool met_damage =
      !report.errors.empty() || damage_.contains_any(start.packet_index, run.last_packet_index);
  if (std::ranges::any_of(run.frame_indices, is_spoiled)) {
    attempt.verdict = Verdict::kDamaged;
  } else if (is_complete && (!report.is_unexpected || met_damage)) {
    attempt.verdict = Verdict::kSound;
  }
  return attempt;
}

// Those after the start that worked, up to the run's own.
void VideoReader::forget_false_starts(const Run& run, const StartPoint& sound_start) {
  std::erase_if(starts_, [&](const StartPoint& start) {
    return start.packet_index > sound_start.packet_index &&
           start.packet_index <= run.start.packet_index;
  });
}

void VideoReader::accept(Attempt attempt, FrameOutput& output) {
  damage_ = std::move(attempt.damage);
  output.mark_done(std::move(attempt.good_frame_indices));
}

RunReport VideoReader::decode(Worker& worker, int codec_threads, const Run& run, RunMode mode,
                              const RunDecoder::Deliver& deliver) {
  if (!worker.decoder ||
      (worker.decoder->codec_threads() != codec_threads && !worker.decoder->continues_into(run))) {
    worker.decoder.reset();
    worker.decoder =
        std::make_unique<RunDecoder>(container_, header_, *index_, damage_, codec_threads);
  }
  std::unique_ptr<RunDecoder> decoder = std::move(worker.decoder);  // lost if it throws halfway
  RunReport report = decoder->decode(run, mode, deliver);
  worker.decoder = std::move(decoder);
  return report;
}

}  // namespace avdec
