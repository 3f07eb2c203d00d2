#include "audio/chain_source.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "audio/chain_seams.h"
#include "audio/indexed_source.h"
#include "audio/ogg_links.h"

namespace avdec {
namespace {

// Counts its bytes and watches its deadline by way of the whole file.
class PartOfInput final : public Source {
 public:
  explicit PartOfInput(Input& whole) : whole_(whole) {}

  int64_t size() const override { return whole_.size(); }
  void read_at(int64_t offset, std::span<uint8_t> target) override {
    whole_.read_at(offset, target);
  }
  bool is_local() const override { return whole_.is_local(); }

 private:
  Input& whole_;
};

struct Link {
  int64_t position;
  int64_t bytes;
  int64_t first_sample = 0;
  int64_t end_sample = 0;
  std::shared_ptr<const AudioIndex> index = nullptr;
};

auto sound_of(const Container& container) {
  return container.streams() | std::views::filter([](const StreamHeader& stream) {
           return stream.codec->codec_type == AVMEDIA_TYPE_AUDIO;
         });
}

// A link, opened as a file of its own.
class LinkReader {
 public:
  // `track` counts the audio streams.
  LinkReader(Container& whole, const Link& link, int64_t track)
      : whole_(whole.input()),
        position_(link.position),
        container_(std::make_shared<Input>(std::make_unique<PartOfInput>(whole_), link.position,
                                           link.bytes, whole_.limits(), std::make_shared<Stats>()),
                   whole.trusts_sample_tables()) {
    auto tracks = sound_of(container_);
    const auto audio = std::ranges::next(tracks.begin(), track, tracks.end());
    if (audio == tracks.end()) {
      throw Error(ErrorKind::kInvalidMedia, "it has no audio stream");
    }
    source_ = open_indexed_source(container_, *audio, link.index);
  }

  int64_t position() const { return position_; }
  SampleSource& source() { return *source_; }

  void report_work() {
    Stats& own = container_.input().stats();
    whole_.stats().seeks += own.seeks.exchange(0);
    whole_.stats().packets_decoded += own.packets_decoded.exchange(0);
  }

 private:
  Input& whole_;
  int64_t position_;
  Container container_;
  std::unique_ptr<SampleSource> source_;
};

class ChainSource final : public SampleSource {
 public:
  ChainSource(Container& container, int64_t track, std::unique_ptr<SampleSource> whole)
      : container_(container), input_(container.input()), track_(track), whole_(std::move(whole)) {}

  AudioFormat format() override { return whole_->format(); }
  double duration() override {
    return is_chain() ? spans_.back().end_seconds() : whole_->duration();
  }
  std::vector<AudioSpan> spans() override { return is_chain() ? spans_ : whole_->spans(); }
  std::shared_ptr<const AudioIndex> index() const override { return whole_->index(); }

  void read(int64_t first, int64_t count, bool precise, SampleSink& sink) override {
    if (!is_chain()) return whole_->read(first, count, precise, sink);
    for (const int64_t end = first + count; first < end;) {
      Link& link = *std::ranges::upper_bound(links_, first, {}, &Link::end_sample);
      const int64_t size = std::min(end, link.end_sample) - first;
      std::unique_ptr<LinkReader> reader = std::move(reader_);
      if (!reader || reader->position() != link.position) {
        reader = std::make_unique<LinkReader>(container_, link, track_);
      }
      try {
        reader->source().read(first - link.first_sample, size, precise, sink);
      } catch (const PositionsChanged&) {
        link.index = reader->source().index();
        line_up();
        throw;
      } catch (DamagedSamples& damage) {
        damage.first += link.first_sample;
        damage.end += link.first_sample;
        throw;
      }
      reader->report_work();
      reader_ = std::move(reader);
      first += size;
    }
  }

 private:
  bool is_chain() {
    if (!is_surveyed_) {
      links_ = indexed_links();
      line_up();
      is_surveyed_ = true;
    }
    return !links_.empty();
  }

  // None where `whole_` serves.
  std::vector<Link> indexed_links() {
    whole_->spans();
    const std::vector<int64_t> found = link_positions(container_, *whole_->index());
    std::vector<Link> links;
    int64_t packets = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      const bool is_last = i + 1 == found.size();
      Link link{found[i], (is_last ? input_.size() : found[i + 1]) - found[i]};
      try {
        LinkReader reader(container_, link, track_);
        reader.source().spans();
        reader.report_work();
        link.index = reader.source().index();
      } catch (const Error& error) {
        const ErrorKind kind = error.kind();
        if (kind != ErrorKind::kInvalidMedia && kind != ErrorKind::kDamagedMedia) throw;
        // An Ogg file may be cut within the headers of a link.
        if (is_last && container_.format() == "ogg" && !ends_with_last_ogg_page(input_)) break;
        throw Error(ErrorKind::kDamagedMedia, "link ", i + 1,
                    " of the chained file: ", error.what());
      }
      input_.limits().check_index_entries(packets += link.index->packet_count());
      links.push_back(std::move(link));
    }
    return links;
  }

  // Puts each link right behind the one before.
  void line_up() {
    spans_.clear();
    int64_t sample = 0;
    for (Link& link : links_) {
      const double seconds = spans_.empty() ? 0 : spans_.back().end_seconds();
      for (const AudioSpan& span : link.index->spans) {
        if (span.first_sample == 0 && sample > 0 && span.sample_rate == spans_.back().sample_rate) {
          spans_.back().length += span.length;
        } else if (span.length > 0 || spans_.empty()) {
          spans_.push_back(
              {sample + span.first_sample, span.length, span.sample_rate, seconds + span.seconds});
        }
      }
      link.first_sample = sample;
      link.end_sample = sample += link.index->first_samples.back();
    }
  }

  Container& container_;
  Input& input_;
  int64_t track_;
  std::unique_ptr<SampleSource> whole_;
  bool is_surveyed_ = false;
  std::vector<Link> links_;
  std::vector<AudioSpan> spans_;
  std::unique_ptr<LinkReader> reader_;  // of the link that was read last
};

}  // namespace

bool may_be_chain(const Container& container) {
  return container.format() == "ogg" || container.format() == "flac";
}

std::unique_ptr<SampleSource> open_chain_source(Container& container, const StreamHeader& header,
                                                std::shared_ptr<const AudioIndex> index) {
  const int64_t track = std::ranges::count_if(sound_of(container), [&](const StreamHeader& other) {
    return other.stream_index < header.stream_index;
  });
  return std::make_unique<ChainSource>(container, track,
                                       open_indexed_source(container, header, std::move(index)));
}

}  // namespace avdec
