// The input is a stored video or audio index. Whatever loads must be safe to plan with.
#include <cstdlib>

#include "audio/audio_index.h"
#include "video/damage_map.h"
#include "video/schedule.h"
#include "video/tolerance.h"

using namespace avdec;

namespace {

void use(const VideoIndex& index) {
  const auto count = static_cast<int32_t>(index.frames.size());
  const DamageMap damage(index);
  std::vector<int32_t> frames;
  std::vector<Leeway> leeways;
  for (int32_t i = 0; i < count; i += 1 + count / 16) {
    frames.push_back(i);
    leeways.push_back({i, std::max(i - 9, 0), std::min(i + 9, count - 1)});
    damage.cause_for(i, index.starts);
    index.headers_for(index.frames[i].packet_index);
  }
  schedule(index, plan_runs(index, index.starts, frames), 4, true);
  const std::vector<int32_t> chosen = choose_cheapest(index.starts, leeways);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] < leeways[i].lowest || chosen[i] > leeways[i].highest) std::abort();
    if (i > 0 && chosen[i] <= chosen[i - 1]) std::abort();
  }
}

void use(const AudioIndex& index) {
  const int64_t total = index.first_samples.back();
  for (const int64_t sample : {int64_t{0}, total / 2, total - 1}) {
    if (total == 0) break;
    index.irregularity_of(index.packet_of(sample));
    index.length_of(index.packet_of(sample));
    index.sample_rate_at(sample);
  }
  index.allows_duration(index.duration);
  for (const int64_t packet_index : index.layout_packets) {
    if (packet_index < 0 || packet_index >= index.packet_count()) std::abort();
  }
  for (const PacketStretch& stretch : index.stretches) {
    if (stretch.first_packet < 0 || stretch.first_packet >= index.packet_count()) std::abort();
  }
}

template <typename Index>
void load(ByteView data) {
  std::optional<Index> index;
  try {
    index = Index::from_bytes(data);
  } catch (const Error&) {
    return;
  }
  use(*index);
  const Bytes stored = index->to_bytes();
  if (Index::from_bytes(stored).to_bytes() != stored) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  load<VideoIndex>({data, size});
  load<AudioIndex>({data, size});
  return 0;
}
