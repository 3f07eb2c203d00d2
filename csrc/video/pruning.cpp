#include "video/pruning.h"

namespace avdec {

void prune(std::span<InspectedPacket> packets, Slots needed_later) {
  Slots needed = needed_later;
  for (auto item = packets.rbegin(); item != packets.rend(); ++item) {
    const std::vector<CodedPicture>& pictures = item->facts.pictures;
    std::vector<const CodedPicture*> unneeded;  // the last first
    for (auto picture = pictures.rbegin(); picture != pictures.rend(); ++picture) {
      const bool is_wanted = picture->is_shown && item->is_wanted;
      if (is_wanted || picture->writes & needed || item->facts.changes_headers) {
        needed = (needed & ~picture->writes) | picture->reads;
      } else {
        unneeded.push_back(&*picture);
      }
    }
    item->is_needed = unneeded.empty() || unneeded.size() < pictures.size();
    if (!item->is_needed) continue;
    for (const CodedPicture* picture : unneeded) {
      const ByteView data = payload(*item->packet);
      item->packet =
          make_packet({data.first(picture->offset), data.subspan(picture->offset + picture->size)});
      item->shows_frame &= !picture->is_shown;
    }
  }
}

}  // namespace avdec
