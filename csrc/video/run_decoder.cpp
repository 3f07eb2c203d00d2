#include "video/run_decoder.h"

#include <algorithm>
#include <utility>

namespace avdec {
namespace {

constexpr size_t kMostKeptFrames = 24;
// More packets than a decoder can hold back, in its threads and for reordering.
constexpr int32_t kLongestDelay = 64;
// What a codec that does not reorder keeps in references and tables, and for each of its threads.
constexpr int64_t kHeldFrames = 8;
constexpr int64_t kCodecBytes = 1 << 19;

}  // namespace

RunDecoder::RunDecoder(Container& container, const StreamHeader& header, const VideoIndex& index,
                       const DamageMap& damage, int codec_threads)
    : input_(container.input()),
      header_(header),
      index_(index),
      damage_(damage),
      codec_threads_(codec_threads),
      feed_(container, header, index) {}

bool RunDecoder::continues_into(const Run& run) const {
  if (run.frame_indices.front() < first_kept_frame_) return false;
  if (is_open_) return run.start.packet_index <= feed_.next_packet_index();
  return std::ranges::all_of(run.frame_indices, [&](int32_t i) { return kept_.contains(i); });
}

RunReport RunDecoder::decode(const Run& run, RunMode mode, const Deliver& deliver) {
  run_ = &run;
  mode_ = mode;
  deliver_ = &deliver;
  report_ = {};
  if (!continues_into(run)) jump_to(run.start);
  // The last frame is kept too, since ranges that include both their ends share one.
  first_kept_frame_ = mode == RunMode::kStayOpen ? run.frame_indices.back() : INT32_MAX;
  for (const auto& [frame_index, frame] : kept_) {
    if (!std::ranges::binary_search(run.frame_indices, frame_index)) continue;
    deliver(frame_index, *frame);
    report_.frame_indices.push_back(frame_index);
  }
  kept_.erase(kept_.begin(), kept_.lower_bound(first_kept_frame_));

  while (is_open_ && feed_.next_packet_index() <= run.last_packet_index && !must_stop()) {
    feed(run.last_packet_index);
  }
  if (mode == RunMode::kStayOpen) {
    read_on_until_settled();
  } else if (!must_stop()) {
    drain();
  }
  report_.is_unexpected |= !must_stop() && report_.frame_indices.size() < run.frame_indices.size();
  if (must_stop()) withdraw_doubtful_frames();
  return std::move(report_);
}

int64_t RunDecoder::held_bytes() const {
  if (!decoder_) return 0;
  return (kHeldFrames + 2 * index_.reorder_depth + 2 * (codec_threads_ - 1)) * frame_bytes_ +
         codec_threads_ * kCodecBytes;
}

void RunDecoder::jump_to(const StartPoint& start) {
  // A flush keeps parameter sets, and whatever an unknown codec keeps.
  if (decoder_ && !index_.headers_change && index_.tier != IndexTier::kDecode) {
    decoder_->flush();
  } else {
    decoder_.emplace(*header_.codec, input_.limits(),
                     PictureDecoder::Options{codec_threads_, index_.reorder_depth,
                                             index_.tier != IndexTier::kDecode});
  }
  feed_.start_at(start.packet_index);
  is_open_ = true;
  last_frame_out_ = start.first_frame_index - 1;
  kept_.clear();
  unsettled_.clear();
}

void RunDecoder::feed(int32_t last_packet_index) {
  std::vector<InspectedPacket> window =
      feed_.read(last_packet_index, [this](int32_t frame_index) { return is_wanted(frame_index); });
  if (mode_ != RunMode::kCareful) {
    const bool is_end = mode_ == RunMode::kDrain && feed_.next_packet_index() > last_packet_index;
    prune(window, is_end ? 0 : kAllSlots);
  }
  for (auto item = window.begin(); item != window.end() && !must_stop(); ++item) send(*item);
}

void RunDecoder::send(InspectedPacket& item) {
  input_.watch().check();
  last_sent_packet_index_ = item.packet_index;
  const Classifier* classifier = feed_.classifier();
  const bool is_known_bad = damage_.contains(item.packet_index);
  const bool is_needed = item.is_needed && !item.facts.is_broken &&
                         !(classifier && is_known_bad && !item.facts.is_reference());
  ++(is_needed ? input_.stats().packets_decoded : input_.stats().packets_skipped);
  if (classifier && classifier->decoder_must_skip() && !item.facts.is_broken) {
    decoder_->skip_non_references(!is_needed);
  } else if (!is_needed) {
    return;
  }
  if (classifier && mode_ == RunMode::kCareful) {
    item.packet = make_packet({classifier->without_metadata(payload(*item.packet))});
    if (item.packet->size == 0) return;
  }
  // Without a classifier the hashes decide, not the decoder's complaints.
  const bool matters = classifier && is_needed && !is_known_bad && !feed_.may_fail(item);
  if (matters && item.shows_frame) unsettled_[item.packet_index] = item.facts.is_reference();
  const bool is_sound = decoder_->decode(*item.packet, item.packet_index,
                                         [this](Owned<AVFrame> frame) { take(std::move(frame)); });
  if (!is_sound && (matters || (classifier && codec_threads_ > 1))) {
    report_.errors.push_back({item.packet_index, item.facts.is_reference()});
    unsettled_.erase(item.packet_index);
  }
}

void RunDecoder::read_on_until_settled() {
  const auto is_settled = [&] {
    const auto end = unsettled_.upper_bound(run_->last_packet_index);
    return last_frame_out_ >= run_->frame_indices.back() &&
           std::none_of(unsettled_.begin(), end, [](const auto& item) { return item.second; });
  };
  while (is_open_ && !must_stop() && !is_settled()) {
    const int32_t next = feed_.next_packet_index();
    if (next == std::ssize(index_.packets) || damage_.contains(next) ||
        kept_.size() > kMostKeptFrames || next > run_->last_packet_index + 4 * kLongestDelay) {
      drain();
    } else {
      feed(next);
    }
  }
  // The decoder has given out the frame, so whatever it has not seen is shown later.
  if (is_open_ && index_.tier == IndexTier::kTable) {
    report_.is_unexpected |=
        last_packet_listed_before(index_, run_->frame_indices.back()) >= feed_.next_packet_index();
  }
}

void RunDecoder::drain() {
  if (!std::exchange(is_open_, false)) return;
  if (index_.tier == IndexTier::kTable) check_packets_that_may_precede();
  const bool is_sound = decoder_->drain([this](Owned<AVFrame> frame) { take(std::move(frame)); });
  report_.is_unexpected |= !unsettled_.empty() || (!is_sound && feed_.classifier());
}

// The table's order is only a claim, and one of the next packets may be shown before the last frame
// wanted. Where reads are dear, that is looked into only if the table denies all reordering.
void RunDecoder::check_packets_that_may_precede() {
  if (!index_.has_checked_joins && index_.reorder_depth > 0) return;
  const int32_t frame_index = run_->frame_indices.back();
  const int depth = std::max(index_.reorder_depth, decoder_->reorder_depth());
  if (depth == 0) return;
  feed_.check_ahead(std::max(last_packet_listed_before(index_, frame_index),
                             last_packet_that_may_precede(index_, frame_index, depth)));
}

void RunDecoder::take(Owned<AVFrame> frame) {
  frame_bytes_ = 0;
  for (const AVBufferRef* plane : frame->buf) frame_bytes_ += plane ? plane->size : 0;
  if (const auto entry = unsettled_.find(static_cast<int32_t>(frame->pts));
      entry != unsettled_.end()) {
    if (is_concealed(*frame)) report_.errors.push_back({entry->first, entry->second});
    unsettled_.erase(entry);
  }
  const int32_t frame_index = identify(*frame);
  if (frame_index < 0) return;
  last_frame_out_ = std::max(last_frame_out_, frame_index);
  if (!is_wanted(frame_index)) return;
  if (index_.tier == IndexTier::kDecode &&
      hash_pixels(*frame) != index_.frame_hashes[frame_index]) {
    report_.is_unexpected = true;
    return;
  }
  if (const Clip* clip = index_.clip_of(frame->pts)) set_tags(*frame, clip->tags);
  if (std::ranges::binary_search(run_->frame_indices, frame_index)) {
    (*deliver_)(frame_index, *frame);
    report_.frame_indices.push_back(frame_index);
  }
  if (frame_index >= first_kept_frame_) kept_[frame_index] = std::move(frame);
}

// -1 for a frame that has no index, or that is shown before the start.
int32_t RunDecoder::identify(const AVFrame& frame) {
  if (index_.tier == IndexTier::kDecode) {
    // Here several frames can share a packet.
    const int32_t end = index_.frame_of_packet[frame.pts] + 1;
    for (int32_t i = last_frame_out_ + 1; i < end; ++i) {
      if (index_.frames[i].packet_index == frame.pts) return i;
    }
    return -1;
  }
  const int32_t frame_index = index_.frame_of_packet[frame.pts];
  if (frame_index < run_->start.first_frame_index) return -1;
  report_.is_unexpected |= frame_index <= last_frame_out_;
  return frame_index == last_frame_out_ ? -1 : frame_index;
}

bool RunDecoder::is_wanted(int32_t frame_index) const {
  return frame_index >= first_kept_frame_ ||
         std::ranges::binary_search(run_->frame_indices, frame_index);
}

bool RunDecoder::must_stop() const {
  return mode_ != RunMode::kCareful && (!report_.errors.empty() || report_.is_unexpected);
}

// Trouble can surface long after its cause, so only frames from well before it stand.
void RunDecoder::withdraw_doubtful_frames() {
  int32_t first_doubtful = last_sent_packet_index_;
  if (!unsettled_.empty()) first_doubtful = std::min(first_doubtful, unsettled_.begin()->first);
  for (const DamagedPacket& error : report_.errors) {
    first_doubtful = std::min(first_doubtful, error.packet_index);
  }
  std::erase_if(report_.frame_indices, [&](int32_t frame_index) {
    return index_.frames[frame_index].last_packet_index >= first_doubtful - kLongestDelay;
  });
  is_open_ = false;
  first_kept_frame_ = INT32_MAX;
  kept_.clear();
  decoder_.reset();
}

}  // namespace avdec
