// FFmpeg's demuxer over one view of an Input, and confined to it.
#pragma once

#include <string_view>

#include "ffmpeg/handles.h"
#include "io/avio.h"

namespace avdec {

// After any method has thrown, the demuxer is of no further use.
class PartDemuxer {
 public:
  // How much FFmpeg reads of a fragmented MP4 when it opens it.
  enum class Fragments { kAll, kFirst };

  // Reads the header, and probes packets only where the header does not describe the streams.
  // Throws kInvalidMedia or kLimit.
  PartDemuxer(Input& input, FileView view, Fragments fragments);

  AVFormatContext& context() { return *context_; }
  AVStream& stream(int stream_index) { return *context_->streams[stream_index]; }

  // FFmpeg's first name for the format: "mov", "matroska", "mpegts", ...
  std::string_view format() const;

  // Describes the streams by their first packets, unless that has been done. Call before select().
  void probe();

  // Makes read() return this stream's packets only.
  void select(int stream_index);
  AVStream& selected() { return stream(selected_); }

  // Returns false at the end of the view, or where it cannot be parsed any further.
  bool read(AVPacket& packet);

  // These land where FFmpeg sees fit: identify the next packet before trusting it.
  bool seek_to_timestamp(int64_t timestamp);
  bool seek_to_byte(int64_t position);

  // Whether the next packet is the file's first.
  bool is_unread() const { return unread_; }

 private:
  bool header_suffices();
  bool seek(int64_t target, int flags);

  Input& input_;
  Avio avio_;
  Owned<AVFormatContext> context_;
  int selected_ = -1;
  bool unread_ = true;
  bool is_probed_ = false;
};

}  // namespace avdec
