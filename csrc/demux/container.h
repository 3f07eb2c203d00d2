// An opened media file: its streams, and demuxers for whoever reads them.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "demux/demuxer.h"
#include "demux/plain_headers.h"

namespace avdec {

// One call at a time uses a container, though that call may read on several threads.
class Container {
 public:
  explicit Container(std::shared_ptr<Input> input, bool trusts_sample_tables = true);

  // Null unless it is a sound file that needs no demuxer to be described.
  static std::unique_ptr<Container> of_plain_sound(std::shared_ptr<Input> input);

  Input& input() { return *input_; }
  const std::string& format() const { return format_; }
  const std::vector<StreamHeader>& streams() const { return streams_; }

  // Null outside MP4.
  const Mp4Movie* mp4() const { return mp4_ ? &*mp4_ : nullptr; }

  FileLayout& layout() { return layout_; }

  // FFmpeg takes long to go through all the fragments of an MP4. Until this has it do so, frame
  // rates may be those of the first fragment.
  void complete_frame_rates();

  // If not, every packet has to be read for an index.
  bool trusts_sample_tables() const { return trusts_sample_tables_; }

  // Where the samples of a WAV file lie, unless they may be other than its header says.
  const std::optional<WavLayout>& pcm_wav() const { return wav_; }

  // Where the frames of a FLAC file begin.
  const std::optional<FlacLayout>& flac() const { return flac_; }

  // Of an ordinary MP3 file, unless every packet is to be verified.
  const std::optional<Mp3Layout>& mp3() const { return mp3_; }

  // Whether the stream has any packet. If it has none, finding that out may read the whole file.
  bool has_packets(int stream_index);

  // Tells this file from others without reading it all. Stored indexes hold it: keep its values.
  uint64_t fingerprint();

  // Lends a demuxer that has read no packet yet, set to one stream. Parsing a header can take tens
  // of milliseconds, so one that is still unread when given back serves the next borrower.
  std::unique_ptr<Demuxer> borrow_demuxer(int stream_index);
  void give_back(std::unique_ptr<Demuxer> demuxer);

 private:
  struct Undescribed {};
  Container(std::shared_ptr<Input> input, Undescribed)
      : input_(std::move(input)), layout_(*input_, nullptr) {}

  bool describe_plain_sound();
  std::unique_ptr<Demuxer> open_without_long_track();
  std::unique_ptr<Demuxer> open_first_fragment();

  std::shared_ptr<Input> input_;
  bool trusts_sample_tables_ = true;
  std::optional<Mp4Movie> mp4_;
  FileLayout layout_;
  std::optional<LongTrack> long_track_;
  std::optional<WavLayout> wav_;
  std::optional<FlacLayout> flac_;
  std::optional<Mp3Layout> mp3_;
  bool knows_one_fragment_ = false;
  std::string format_;
  std::vector<StreamHeader> streams_;
  std::mutex spare_mutex_;
  std::unique_ptr<Demuxer> spare_;
};

}  // namespace avdec
