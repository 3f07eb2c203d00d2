// The input is the size of a codec's headers in two bytes, those headers, and an Ogg or Matroska
// file. The packets that a walk has counted must be those that its stretches give back.
#include <cstdlib>
#include <numeric>

#include "audio/stream_walk.h"
#include "audio/stretch_reader.h"
#include "demux/matroska_elements.h"
#include "demux/matroska_walk.h"
#include "demux/ogg_crc.h"
#include "demux/ogg_walk.h"
#include "memory_input.h"

using namespace avdec;

namespace {

// Otherwise next to no change would get past the checksums. Returns where the second page begins.
int64_t mend_checksums(Bytes& file) {
  constexpr size_t kHeaderBytes = 27, kCrcOffset = 22;
  size_t second_page = 0;
  for (size_t at = 0, end; at + kHeaderBytes <= file.size(); at = end) {
    const size_t start = at + kHeaderBytes + file[at + kHeaderBytes - 1];
    if (start > file.size()) break;
    end = std::accumulate(file.data() + at + kHeaderBytes, file.data() + start, start);
    if (end > file.size()) break;
    std::fill_n(&file[at + kCrcOffset], 4, 0);
    Bytes padded(kOggCrcBlockBytes - (end - at) % kOggCrcBlockBytes);
    padded.insert(padded.end(), file.data() + at, file.data() + end);
    const uint32_t crc = ogg_crc_routines().back()(padded, {});
    for (int i = 0; i < 4; ++i) file[at + kCrcOffset + i] = static_cast<uint8_t>(crc >> 8 * i);
    if (at == 0) second_page = end;
  }
  return static_cast<int64_t>(second_page);
}

int64_t first_block_of(ReadWindow& window) {
  const std::optional<matroska::Head> head = matroska::read_head(window);
  const auto block = head ? matroska::BlockCursor(window, *head).next() : std::nullopt;
  return block ? block->position : 0;
}

std::vector<Bytes> packets_of(PacketWalk& walk) {
  std::vector<Bytes> packets;
  for (PacketBatch batch; walk.next(batch);) {
    for (const WalkedPacket& packet : batch.packets) {
      if (packet.data.empty()) std::abort();
      packets.emplace_back(packet.data.begin(), packet.data.end());
    }
  }
  return packets;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2 || size - 2 < big_endian(data, 2)) return 0;
  Bytes extradata(data + 2, data + 2 + big_endian(data, 2));
  Bytes file(data + 2 + extradata.size(), data + size);
  const bool is_ogg = has_text(file, 0, "OggS"), is_opus = has_text(extradata, 0, "Opus");
  Input input = memory_input(file);
  ReadWindow window(input);
  const int64_t position = is_ogg ? mend_checksums(file) : first_block_of(window);
  const std::unique_ptr<PacketWalk> walk = (is_ogg ? walk_ogg : walk_matroska)(window, position);
  const std::vector<Bytes> packets = walk ? packets_of(*walk) : std::vector<Bytes>();
  if (packets.empty()) return 0;

  // As if FFmpeg had given the first packet.
  AVCodecParameters codec{};
  AudioIndex index;
  index.codec = codec.codec_id = is_opus ? AV_CODEC_ID_OPUS : AV_CODEC_ID_VORBIS;
  codec.extradata = extradata.data();
  codec.extradata_size = static_cast<int>(extradata.size());
  const int rate = index.format.sample_rate = is_opus ? 48'000 : 44'100;
  index.packets = {{position, 0, static_cast<int32_t>(packets[0].size()), 0}};
  index.first_samples = {0};
  index.spans = {{0, is_opus ? opus_packet_length(packets[0]).value_or(0) : 0, rate, 0}};
  const std::string_view format = is_ogg ? "ogg" : "matroska";
  std::optional<WalkedStream> walked = walk_stream(
      input, {format, index, extradata, {1, is_ogg ? rate : 1000}, rate, MisfitFinder(codec)});
  if (!walked) return 0;

  index.stretches = std::move(walked->stretches);
  index.first_samples = std::move(walked->first_samples);
  if (index.packet_count() != std::ssize(packets) || !std::ranges::is_sorted(index.first_samples)) {
    std::abort();
  }
  StretchReader reader(input, format, index);
  for (int64_t i = index.packet_count() - 1; i >= 0; --i) {
    const std::optional<ByteView> packet = reader.read(i);
    if (!packet || !std::ranges::equal(*packet, packets[i])) std::abort();
  }
  // A stored index may point anywhere.
  for (PacketStretch& stretch : index.stretches) stretch.position += data[size - 1];
  StretchReader(input, format, index).read(index.packet_count() - 1);
  return 0;
}
