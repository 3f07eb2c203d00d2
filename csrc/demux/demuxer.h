// The packets of one stream, through all the parts of a file.
#pragma once

#include "demux/file_layout.h"
#include "demux/part_demuxer.h"

namespace avdec {

// The streams are those of the first part. Packets of later parts come in their time base, and
// bring new extradata or are undecodable where they are described otherwise.
// After any method has thrown, the demuxer is of no further use.
class Demuxer {
 public:
  // Without a layout, FFmpeg is shown the file as it is. The boxes whose types lie at
  // `hidden_boxes` read as padding. Throws kInvalidMedia or kLimit.
  explicit Demuxer(Input& input, FileLayout* layout = nullptr,
                   std::span<const int64_t> hidden_boxes = {},
                   PartDemuxer::Fragments fragments = PartDemuxer::Fragments::kAll);

  AVFormatContext& context() { return first_.context(); }
  AVStream& stream(int stream_index) { return first_.stream(stream_index); }
  std::string_view format() const { return first_.format(); }
  void probe() { first_.probe(); }

  // Makes read() return this stream's packets only.
  void select(int stream_index);

  // Returns false at the end of the file, or where it cannot be parsed any further.
  bool read(AVPacket& packet);

  // These land where FFmpeg sees fit: identify the next packet before trusting it. Timestamps start
  // again in each part, so `position` tells which is meant.
  bool seek_to_timestamp(int64_t timestamp, int64_t position = 0);
  bool seek_to_byte(int64_t position) { return first_.seek_to_byte(position); }

  bool sees_all_boxes() const { return sees_all_boxes_; }

  // Whether the next packet is the file's first.
  bool is_unread() const { return first_.is_unread(); }

 private:
  using Description = std::shared_ptr<const AVCodecParameters>;

  PartDemuxer& current() { return later_ ? *later_ : first_; }
  bool enter(int64_t start);
  bool open_later_part();
  void adapt_to_first_part(AVPacket& packet);
  void follow_description(AVPacket& packet);
  Description description_at(int64_t position);
  Description read_description(const Mp4Descriptions& descriptions, uint32_t number);

  Input& input_;
  FileLayout* layout_;
  bool sees_all_boxes_;
  std::shared_ptr<const FilePart> part_;  // that is being read
  PartDemuxer first_;
  std::unique_ptr<PartDemuxer> later_;
  bool is_part_empty_ = false;
  std::map<uint32_t, Description> descriptions_;  // of the part, by number; null if unusable
  Description announced_;                         // null while the first header holds
};

}  // namespace avdec
