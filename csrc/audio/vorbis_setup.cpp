#include "audio/vorbis_setup.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <utility>

namespace avdec {
namespace {

constexpr size_t kIdentificationBytes = 30;
constexpr size_t kSignatureBytes = 7;
// FFmpeg's decoder takes no more.
constexpr uint32_t kMostEntries = 1 << 16;
// Real setups have a twentieth of this.
constexpr size_t kMostTreeNodes = 1 << 20;

int bits_for(uint32_t highest) {
  return static_cast<int>(std::bit_width(highest));
}

// The identification and the setup header, which follow either their lengths in Xiph's lacing or
// each its own in two bytes.
std::array<ByteView, 2> split_headers(ByteView data) {
  if (data.size() > 2 && data[0] == 2 && data[1] == kIdentificationBytes) {
    size_t at = 2, comment_bytes = 0;
    while (at < data.size() && data[at] == 255) comment_bytes += data[at++];
    if (at < data.size()) comment_bytes += data[at++];
    const size_t setup = at + kIdentificationBytes + comment_bytes;
    if (setup < data.size()) return {data.subspan(at, kIdentificationBytes), data.subspan(setup)};
  } else if (data.size() > 34 && big_endian(data.data(), 2) == kIdentificationBytes) {
    const size_t setup = 36 + big_endian(&data[32], 2);
    if (setup < data.size()) return {data.subspan(2, kIdentificationBytes), data.subspan(setup)};
  }
  return {};
}

// Section 9.2.3.
uint64_t lattice_side(uint32_t entries, int dimensions) {
  return static_cast<uint64_t>(std::pow(entries + 0.5, 1.0 / dimensions));
}

}  // namespace

// Least significant bit first. Past the end every field is zero.
class VorbisSetup::Bits {
 public:
  explicit Bits(ByteView data) : data_(data) {}

  bool is_spent() const { return position_ > data_.size() * 8; }
  bool is_invalid() const { return is_invalid_; }
  bool failed() const { return is_invalid_ || is_spent(); }
  void require(bool condition) { is_invalid_ |= !condition && !is_spent(); }

  bool flag() {
    const uint64_t at = position_++;
    return at / 8 < data_.size() && data_[at / 8] >> at % 8 & 1;
  }
  uint8_t peek_byte() const {
    const uint64_t at = position_ / 8;
    const uint32_t low = at < data_.size() ? data_[at] : 0;
    const uint32_t high = at + 1 < data_.size() ? data_[at + 1] : 0;
    return static_cast<uint8_t>((high << 8 | low) >> position_ % 8);
  }
  uint32_t field(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) value |= uint32_t{flag()} << i;
    return value;
  }
  // A number that has to be less than `limit`.
  int index(int count, size_t limit) {
    const uint32_t value = field(count);
    require(value < limit);
    return value < limit ? static_cast<int>(value) : 0;
  }
  void skip(uint64_t count) { position_ += count; }

  // Encoders pad with zeros.
  bool leaves_data() const {
    const ByteView rest = data_.subspan(std::min<uint64_t>((position_ + 7) / 8, data_.size()));
    return std::ranges::any_of(rest, [](uint8_t byte) { return byte != 0; });
  }

 private:
  ByteView data_;
  uint64_t position_ = 0;
  bool is_invalid_ = false;
};

std::optional<VorbisSetup> VorbisSetup::parse(ByteView extradata) {
  const auto [identification, header] = split_headers(extradata);
  if (!has_text(identification, 0, "\1vorbis") || !has_text(header, 0, "\5vorbis")) {
    return std::nullopt;
  }
  VorbisSetup setup;
  setup.channels_ = identification[11];
  // An encoder keeps to a highest bit rate by cutting packets short.
  setup.may_cut_packets_ = static_cast<int32_t>(little_endian(&identification[16], 4)) > 0;
  setup.block_lengths_ = {1 << (identification[28] & 15), 1 << (identification[28] >> 4)};
  Bits bits(header.subspan(kSignatureBytes));
  if (setup.channels_ == 0 || !setup.read_setup(bits)) return std::nullopt;
  return setup;
}

bool VorbisSetup::read_setup(Bits& bits) {
  const auto repeat = [&](int count_bits, auto read) {
    for (uint32_t left = bits.field(count_bits) + 1; left > 0 && !bits.failed(); --left) read();
  };
  size_t node_count = 0;
  repeat(8, [&] {
    node_count += codebooks_.emplace_back(read_codebook(bits)).tree.size();
    bits.require(node_count < kMostTreeNodes);
  });
  repeat(6, [&] { bits.skip(16); });
  repeat(6, [&] { floors_.push_back(read_floor(bits)); });
  repeat(6, [&] { residues_.push_back(read_residue(bits)); });
  repeat(6, [&] { mappings_.push_back(read_mapping(bits)); });
  repeat(6, [&] {
    const bool is_long = bits.flag();
    bits.skip(32);
    modes_.push_back({is_long, bits.index(8, mappings_.size())});
  });
  return bits.flag() && !bits.failed();
}

VorbisSetup::Codebook VorbisSetup::read_codebook(Bits& bits) {
  bits.require(bits.field(24) == 0x564342);
  Codebook book{static_cast<int>(bits.field(16)), {{0, 0}}};
  const uint32_t entries = bits.index(24, kMostEntries + 1);
  bits.require(book.dimensions > 0);

  // Each entry takes the lowest free codeword of its length. At most one is free at each depth,
  // and the deeper it is the lower.
  std::array<int32_t*, 33> free_at{};
  book.tree.reserve(entries + free_at.size());
  free_at[1] = &book.tree[0][1];
  int32_t* first = &book.tree[0][0];
  const auto add = [&](uint32_t entry, uint32_t length) {
    bits.require(length < free_at.size());
    if (bits.failed()) return;
    uint32_t depth = first ? 1 : length;
    while (depth > 0 && !free_at[depth]) --depth;
    bits.require(depth > 0 && book.tree.size() + (length - depth) <= book.tree.capacity());
    if (bits.failed()) return;
    int32_t* place = std::exchange(first ? first : free_at[depth], nullptr);
    while (depth++ < length) {
      *place = static_cast<int32_t>(book.tree.size());
      place = book.tree.emplace_back().data();
      free_at[depth] = place + 1;
    }
    *place = ~static_cast<int32_t>(entry);
  };
  if (const bool is_ordered = bits.flag(); is_ordered) {
    for (uint32_t entry = 0, length = bits.field(5) + 1; entry < entries && !bits.failed();
         bits.require(length++ < free_at.size())) {
      const uint32_t left = entries - entry;
      for (int count = bits.index(bits_for(left), left + 1); count > 0; --count) {
        add(entry++, length);
      }
    }
  } else {
    const bool is_sparse = bits.flag();
    for (uint32_t entry = 0; entry < entries && !bits.failed(); ++entry) {
      if (!is_sparse || bits.flag()) add(entry, bits.field(5) + 1);
    }
  }
  book.add_shortcuts(0, 0, 0);

  const int lookup_type = bits.index(4, 3);
  if (lookup_type == 0 || bits.failed()) return book;
  bits.skip(64);
  const uint64_t value_bits = bits.field(4) + 1;
  bits.skip(1 + value_bits * (lookup_type == 1 ? lattice_side(entries, book.dimensions)
                                               : uint64_t{entries} * book.dimensions));
  return book;
}

// `bits` lead from the root to `node`.
void VorbisSetup::Codebook::add_shortcuts(int32_t node, int bit_count, uint32_t bits) {
  if (bit_count == 0 || (node > 0 && bit_count < 8)) {
    for (const uint32_t bit : {0, 1}) {
      add_shortcuts(tree[node][bit], bit_count + 1, bits | bit << bit_count);
    }
    return;
  }
  for (; bits < shortcuts.size(); bits += 1 << bit_count) shortcuts[bits] = {node, bit_count};
}

// Only the encoders from before Vorbis 1.0 wrote floors of type 0.
VorbisSetup::Floor VorbisSetup::read_floor(Bits& bits) const {
  bits.require(bits.field(16) == 1);
  std::vector<uint32_t> class_numbers(bits.field(5));
  uint32_t class_count = 0;
  for (uint32_t& number : class_numbers) {
    number = bits.field(4);
    class_count = std::max(class_count, number + 1);
  }
  std::vector<FloorClass> classes(class_count);
  for (FloorClass& kind : classes) {
    kind.dimensions = static_cast<int>(bits.field(3)) + 1;
    kind.subclass_bits = static_cast<int>(bits.field(2));
    if (kind.subclass_bits) kind.master_book = bits.index(8, codebooks_.size());
    for (int i = 0; i < 1 << kind.subclass_bits; ++i) {
      kind.books[i] = bits.index(8, codebooks_.size() + 1) - 1;
    }
  }
  constexpr int kAmplitudeBits[] = {8, 7, 7, 6};
  Floor floor{{}, kAmplitudeBits[bits.field(2)]};
  const uint64_t position_bits = bits.field(4);
  for (const uint32_t number : class_numbers) {
    bits.skip(position_bits * floor.partitions.emplace_back(classes[number]).dimensions);
  }
  return floor;
}

VorbisSetup::Residue VorbisSetup::read_residue(Bits& bits) const {
  Residue residue;
  residue.is_interleaved = bits.index(16, 3) == 2;
  residue.begin = bits.field(24);
  residue.end = bits.field(24);
  residue.partition_size = bits.field(24) + 1;
  std::vector<uint32_t> cascades(bits.field(6) + 1);
  residue.class_book = bits.index(8, codebooks_.size());
  for (uint32_t& passes : cascades) {
    passes = bits.field(3);
    if (bits.flag()) passes |= bits.field(5) << 3;
  }
  for (const uint32_t passes : cascades) {
    std::array<int, 8>& books = residue.books.emplace_back();
    for (int pass = 0; pass < 8; ++pass) {
      books[pass] = passes >> pass & 1 ? bits.index(8, codebooks_.size()) : -1;
    }
  }
  return residue;
}

VorbisSetup::Mapping VorbisSetup::read_mapping(Bits& bits) const {
  bits.require(bits.field(16) == 0);
  Mapping mapping;
  const uint32_t submap_count = bits.flag() ? bits.field(4) + 1 : 1;
  mapping.couples.resize(bits.flag() ? bits.field(8) + 1 : 0);
  for (std::array<int, 2>& couple : mapping.couples) {
    for (int& channel : couple) channel = bits.index(bits_for(channels_ - 1), channels_);
  }
  bits.skip(2);
  mapping.submap_of_channel.resize(channels_);
  for (int& submap : mapping.submap_of_channel) {
    if (submap_count > 1) submap = bits.index(4, submap_count);
  }
  for (uint32_t i = 0; i < submap_count; ++i) {
    bits.skip(8);
    mapping.floors.push_back(bits.index(8, floors_.size()));
    mapping.residues.push_back(bits.index(8, residues_.size()));
  }
  return mapping;
}

std::optional<VorbisSetup::Block> VorbisSetup::block_of(ByteView packet) const {
  const int mode_bits = bits_for(modes_.size() - 1);  // at most 6
  const size_t mode = packet[0] >> 1 & ((1 << mode_bits) - 1);
  if (const bool is_header = packet[0] & 1; is_header || mode >= modes_.size()) return std::nullopt;
  if (!modes_[mode].is_long) return Block{block_lengths_[0], 0};
  return Block{block_lengths_[1], block_lengths_[packet[0] >> (1 + mode_bits) & 1]};
}

PacketFit VorbisSetup::fit_of(ByteView packet) const {
  Bits bits(packet);
  if (const bool is_header = bits.flag(); is_header) return PacketFit::kUnclear;
  const Mode mode = modes_[bits.index(bits_for(modes_.size() - 1), modes_.size())];
  if (mode.is_long) bits.skip(2);
  const Mapping& mapping = mappings_[mode.mapping];
  std::bitset<256> sounds;
  for (int c = 0; c < channels_; ++c) {
    sounds[c] = skip_floor(floors_[mapping.floors[mapping.submap_of_channel[c]]], bits);
  }
  for (const auto [one, other] : mapping.couples) {
    sounds[one] = sounds[other] = sounds[one] || sounds[other];
  }
  for (int submap = 0; submap < std::ssize(mapping.residues); ++submap) {
    int channel_count = 0, sounding_count = 0;
    for (int c = 0; c < channels_; ++c) {
      channel_count += mapping.submap_of_channel[c] == submap;
      sounding_count += mapping.submap_of_channel[c] == submap && sounds[c];
    }
    const Residue& residue = residues_[mapping.residues[submap]];
    const int64_t length = block_lengths_[mode.is_long] / 2;
    if (residue.is_interleaved) {
      skip_residue(residue, length * channel_count, std::min(sounding_count, 1), bits);
    } else {
      skip_residue(residue, length, sounding_count, bits);
    }
  }
  if (bits.is_invalid() || bits.leaves_data()) return PacketFit::kForeign;
  if (sounds.none() || (bits.is_spent() && may_cut_packets_)) return PacketFit::kUnclear;
  return bits.is_spent() ? PacketFit::kForeign : PacketFit::kOwn;
}

// Returns its entry's number.
int VorbisSetup::skip_codeword(int book, Bits& bits) const {
  const auto& tree = codebooks_[book].tree;
  const Shortcut shortcut = codebooks_[book].shortcuts[bits.peek_byte()];
  bits.skip(shortcut.bit_count);
  int32_t node = shortcut.node;
  while (node > 0) node = tree[node][bits.flag()];
  // A book of one entry takes a bit of either value.
  bits.require(node < 0 || tree.size() == 1);
  return node < 0 ? ~node : 0;
}

// False if the channel is silent.
bool VorbisSetup::skip_floor(const Floor& floor, Bits& bits) const {
  if (!bits.flag()) return false;
  bits.skip(2 * floor.amplitude_bits);
  for (const FloorClass& kind : floor.partitions) {
    int subclasses = kind.subclass_bits ? skip_codeword(kind.master_book, bits) : 0;
    for (int i = 0; i < kind.dimensions; ++i, subclasses >>= kind.subclass_bits) {
      const int book = kind.books[subclasses & ((1 << kind.subclass_bits) - 1)];
      if (book >= 0) skip_codeword(book, bits);
    }
  }
  return true;
}

void VorbisSetup::skip_residue(const Residue& residue, int64_t length, int vector_count,
                               Bits& bits) const {
  const int64_t partition_count =
      (std::min(residue.end, length) - std::min(residue.begin, length)) / residue.partition_size;
  if (partition_count <= 0 || vector_count == 0) return;
  const int per_codeword = codebooks_[residue.class_book].dimensions;
  const auto class_count = static_cast<int>(residue.books.size());
  Bytes classes((partition_count + per_codeword) * vector_count);
  for (int pass = 0; pass < 8; ++pass) {
    for (int64_t partition = 0; partition < partition_count && !bits.failed(); ++partition) {
      for (int v = 0; v < vector_count && pass == 0 && partition % per_codeword == 0; ++v) {
        int digits = skip_codeword(residue.class_book, bits);
        for (int i = per_codeword - 1; i >= 0; --i, digits /= class_count) {
          classes[(partition + i) * vector_count + v] = static_cast<uint8_t>(digits % class_count);
        }
      }
      for (int v = 0; v < vector_count; ++v) {
        const int book = residue.books[classes[partition * vector_count + v]][pass];
        if (book < 0) continue;
        int64_t left = residue.partition_size / codebooks_[book].dimensions;
        for (; left > 0 && !bits.is_spent(); --left) skip_codeword(book, bits);
      }
    }
  }
}

}  // namespace avdec
