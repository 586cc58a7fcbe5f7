#pragma once

// What the write-back caches hold. They clean their lines in the background, so bytes are charged to the next
// level when they become dirty, and writing them again is free until the line has left.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "models/chip.h"
#include "sim/memory/cache.h"

namespace wavesim::sim {

/// Write-backs move whole pieces of a line.
inline constexpr int kPieceBytes = 32;
/// A bit for each piece of a line.
using PieceMask = std::uint8_t;

constexpr int bytes_in(PieceMask pieces) { return std::popcount(pieces) * kPieceBytes; }

/// A bit for each byte of a line, by sector.
struct ByteMask {
  std::array<std::uint64_t, 2> sectors{};

  static ByteMask whole(int line_bytes) {
    return {{~std::uint64_t{0}, line_bytes > 64 ? ~std::uint64_t{0} : 0}};
  }

  void add(const ByteMask& other) {
    sectors[0] |= other.sectors[0];
    sectors[1] |= other.sectors[1];
  }
  int count() const { return std::popcount(sectors[0]) + std::popcount(sectors[1]); }
  PieceMask pieces() const {
    const auto of = [](std::uint64_t bits) { return (bits << 32 != 0 ? 1 : 0) | (bits >> 32 != 0 ? 2 : 0); };
    return static_cast<PieceMask>(of(sectors[0]) | of(sectors[1]) << 2);
  }
  bool operator==(const ByteMask&) const = default;
};

/// What an L2 still holds when the next launch starts.
enum class Keeps : std::uint8_t { everything, clean_lines, nothing };

/// One XCD's L2. A store takes a line without fetching it, so a read of a partly written line misses.
class L2Tags {
 public:
  static constexpr double kAbsent = std::numeric_limits<double>::infinity();

  /// It counts in the L1's lines. Two that share one of its own take places side by side.
  L2Tags(std::int64_t lines, const models::Chip& chip)
      : line_bytes_(chip.l1.line_bytes),
        tags_(lines, {std::max(chip.l2.line_bytes / line_bytes_, 1), chip.l2.scatters_sets != 0}),
        filled_at_(tags_.slots()),
        dirty_(tags_.slots()) {}

  /// When the line's data is there. For a miss that is kAbsent, and the caller sets it.
  double& read(const Line& line, bool streams) { return filled_at_[take(line, streams)]; }

  std::size_t slots() const { return tags_.slots(); }
  std::size_t slot_of(const double& filled_at) const { return &filled_at - filled_at_.data(); }

  /// Returns the pieces that have become dirty.
  PieceMask write(const Line& line, const ByteMask& bytes, bool streams) {
    const std::size_t slot = take(line, streams);
    ByteMask& dirty = dirty_[slot];
    const PieceMask before = written_[slot] ? dirty.pieces() : 0;
    if (before == 0) dirty = {};
    written_[slot] = true;
    dirty.add(bytes);
    if (dirty.count() == line_bytes_) filled_at_[slot] = 0;
    return dirty.pieces() & ~before;
  }

  void prefetch(const Line& line) const {
    const double* first = &filled_at_[tags_.prefetch(line)];
    __builtin_prefetch(first);
    __builtin_prefetch(first + Cache::kWays / 2);
  }

  /// The next launch counts its cycles from zero, and finds every fill complete.
  void end_launch(Keeps keeps) {
    for (double& cycle : filled_at_) cycle = cycle == kAbsent || keeps == Keeps::nothing ? kAbsent : 0;
    if (keeps != Keeps::everything) written_.assign(written_.size(), false);
  }

 private:
  std::size_t take(const Line& line, bool streams) {
    const auto [hit, slot] = tags_.touch(line, streams);
    if (!hit) {
      filled_at_[slot] = kAbsent;
      written_[slot] = false;
    }
    return slot;
  }

  int line_bytes_;
  Cache tags_;
  // These are indexed by slot. A mask counts only where the slot is written, which spares reads the masks.
  std::vector<double> filled_at_;
  std::vector<ByteMask> dirty_;
  std::vector<bool> written_ = std::vector<bool>(tags_.slots());
};

/// The Infinity Cache.
class MallTags {
 public:
  explicit MallTags(std::int64_t lines) : tags_(lines), dirty_(tags_.slots()) {}

  const Cache& lines() const { return tags_; }

  Cache::Lookup read(const Line& line, bool streams) {
    const Cache::Lookup found = tags_.touch(line, streams);
    if (!found.hit) dirty_[found.slot] = 0;
    return found;
  }

  /// Returns the pieces that have become dirty.
  PieceMask write(const Line& line, PieceMask pieces, bool streams) {
    PieceMask& dirty = dirty_[read(line, streams).slot];
    const PieceMask fresh = pieces & ~dirty;
    dirty |= pieces;
    return fresh;
  }

 private:
  Cache tags_;
  std::vector<PieceMask> dirty_;
};

inline double mall_bytes(const models::Chip& chip) { return chip.mall_mib * (1 << 20); }

/// The contents of a chip's caches beyond the L1. They belong to a job, and outlast its launches.
struct Caches {
  /// A cache that is more than four times the `footprint_bytes` of the job's buffers is made smaller, to save
  /// tags.
  Caches(const models::Chip& chip, int xcds, double footprint_bytes)
      : l2(xcds, L2Tags(lines_for(chip.l2.bytes, chip, footprint_bytes), chip)),
        mall(lines_for(mall_bytes(chip), chip, footprint_bytes)) {}

  std::vector<L2Tags> l2;  ///< by XCD
  MallTags mall;

 private:
  static std::int64_t lines_for(double bytes, const models::Chip& chip, double footprint_bytes) {
    const auto ample =
        std::bit_ceil(static_cast<std::uint64_t>(std::min(4 * footprint_bytes, bytes)) + (1 << 16));
    return static_cast<std::int64_t>(std::min(bytes, static_cast<double>(ample))) / chip.l1.line_bytes;
  }
};

}  // namespace wavesim::sim
