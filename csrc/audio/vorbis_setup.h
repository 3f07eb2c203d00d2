// As much of a Vorbis stream's headers as it takes to walk its packets (Vorbis I, sections 3 to 8).
#pragma once

#include <array>
#include <optional>

#include "audio/packet_fit.h"
#include "base/bytes.h"

namespace avdec {

// Nearly any bits decode under any codebooks, so FFmpeg makes noise of another stream's packets.
// But only under its own does a packet end in its last byte.
class VorbisSetup {
 public:
  // Takes the three headers as FFmpeg's extradata has them. Nothing if they are not sound.
  static std::optional<VorbisSetup> parse(ByteView extradata);

  PacketFit fit_of(ByteView packet) const;

  // A packet gives a quarter of its block's length, and a quarter of the length of the one before.
  struct Block {
    int length;
    int previous_length;  // as a long block states it; otherwise 0
  };
  // Nothing unless it is a packet of sound.
  std::optional<Block> block_of(ByteView packet) const;
  const std::array<int, 2>& block_lengths() const { return block_lengths_; }

 private:
  class Bits;

  // Where the next eight bits lead from a tree's root, and how many of them that takes.
  struct Shortcut {
    int32_t node : 24;
    int32_t bit_count : 8;
  };
  struct Codebook {
    int dimensions = 0;
    // A node's children: another node, 0 for none, or the complement of an entry's number.
    std::vector<std::array<int32_t, 2>> tree;
    std::array<Shortcut, 256> shortcuts{};

    void add_shortcuts(int32_t node, int bit_count, uint32_t bits);
  };
  struct FloorClass {
    int dimensions = 0;
    int subclass_bits = 0;
    int master_book = 0;
    std::array<int, 8> books{};  // -1 for none
  };
  struct Floor {
    std::vector<FloorClass> partitions;
    int amplitude_bits = 0;
  };
  struct Residue {
    bool is_interleaved = false;
    int64_t begin = 0, end = 0, partition_size = 0;
    int class_book = 0;
    std::vector<std::array<int, 8>> books;  // by class and pass; -1 for none
  };
  struct Mapping {
    std::vector<std::array<int, 2>> couples;
    std::vector<int> submap_of_channel;
    std::vector<int> floors, residues;  // by submap
  };
  struct Mode {
    bool is_long;
    int mapping;
  };

  bool read_setup(Bits& bits);
  static Codebook read_codebook(Bits& bits);
  Floor read_floor(Bits& bits) const;
  Residue read_residue(Bits& bits) const;
  Mapping read_mapping(Bits& bits) const;

  int skip_codeword(int book, Bits& bits) const;
  bool skip_floor(const Floor& floor, Bits& bits) const;
  void skip_residue(const Residue& residue, int64_t length, int vector_count, Bits& bits) const;

  int channels_ = 0;
  std::array<int, 2> block_lengths_{};
  bool may_cut_packets_ = false;
  std::vector<Codebook> codebooks_;
  std::vector<Floor> floors_;
  std::vector<Residue> residues_;
  std::vector<Mapping> mappings_;
  std::vector<Mode> modes_;
};

}  // namespace avdec
