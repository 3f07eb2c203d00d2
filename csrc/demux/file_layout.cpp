#include "demux/file_layout.h"

#include <algorithm>

namespace avdec {

int64_t FileLayout::start_of_part_with(int64_t position) {
  if (!movie_) return segments_.start_of_part_with(position);
  const std::vector<FilePart>& parts = survey().parts;
  return std::ranges::upper_bound(parts, std::max<int64_t>(0, position), {}, &FilePart::start)[-1]
      .start;
}

std::optional<int64_t> FileLayout::start_after(int64_t position) {
  if (!movie_) return segments_.start_after(position);
  const std::vector<FilePart>& parts = survey().parts;
  const auto next = std::ranges::upper_bound(parts, position, {}, &FilePart::start);
  return next == parts.end() ? std::nullopt : std::optional(next->start);
}

std::shared_ptr<const FilePart> FileLayout::part_at(int64_t start) {
  if (!movie_) return std::make_shared<const FilePart>(segments_.part_at(start));
  const FilePart& part = std::ranges::upper_bound(survey().parts, start, {}, &FilePart::start)[-1];
  return {survey_, &part};
}

std::span<const ByteRange> FileLayout::losses() {
  return movie_ ? survey().losses : std::span<const ByteRange>();
}

bool FileLayout::is_plain() {
  const std::shared_ptr<const FilePart> first = part_at(0);
  const FileView& view = first->view;
  return view.end == INT64_MAX && !view.find_end && view.patches.empty() &&
         first->descriptions.empty();
}

const Mp4Survey& FileLayout::survey() {
  const std::lock_guard lock(mutex_);
  if (!survey_) survey_ = std::make_shared<const Mp4Survey>(survey_mp4(input_, *movie_));
  return *survey_;
}

}  // namespace avdec
