#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "support/integers.h"

namespace wavesim::sim {

/// Spreads lines over the sets of a cache, or over its channels. A run of consecutive lines takes each place
/// once, in an order that a hash chooses for that run, so that no stride favours one place.
class Spread {
 public:
  explicit Spread(std::uint64_t places) : places_(places), shift_(std::bit_width(places - 1)) {}

  std::size_t operator()(std::uint64_t line) const {
    if (places_ == std::uint64_t{1} << shift_) {
      const std::uint64_t hash = mix_bits(line >> shift_);
      return (line * (hash | 1) + (hash >> 32)) & (places_ - 1);
    }
    const std::uint64_t hash = mix_bits(line / places_);
    return (line % places_ * kPrimes[hash % kPrimes.size()] + (hash >> 32)) % places_;
  }

 private:
  /// Each exceeds any number of places, and so shares no factor with it.
  static constexpr std::array<std::uint64_t, 8> kPrimes = {179424673, 256203221, 373587883, 472882049,
                                                           573259391, 715225739, 838041647, 982451653};

  std::uint64_t places_;
  int shift_;
};

struct Line {
  Line() = default;
  explicit Line(std::uint64_t line)
      : number(line), tag(static_cast<std::uint32_t>(line + (line >> 31) * 0x2545f491) | 1U << 31) {}

  std::uint64_t number = 0;
  std::uint32_t tag = 0;  ///< never zero, which marks an empty way
};

/// How a cache chooses a line's set.
struct Indexing {
  /// The lowest bits of a line's number choose among this many parts, so strides can leave some unused.
  int parts = 1;
  bool scatters = false;  ///< Within a part the set is chosen by chance, and not by a Spread.
};

/// The tags of a 16-way cache that evicts the line least recently used.
class Cache {
 public:
  static constexpr int kWays = 16;

  struct Lookup {
    bool hit = false;
    std::size_t slot = 0;  ///< below `slots()`, for callers that keep more about a line
  };

  explicit Cache(std::int64_t lines, Indexing indexing = {})
      : part_bits_(std::countr_zero(static_cast<unsigned>(indexing.parts))),
        scatters_(indexing.scatters),
        part_sets_(std::max<std::int64_t>(lines / kWays >> part_bits_, 1)),
        sets_(part_sets_ << part_bits_),
        orders_(sets_.size()),
        spread_(part_sets_) {}

  void clear() { std::ranges::fill(sets_, Set()); }

  std::size_t slots() const { return sets_.size() * kWays; }
  /// Looks a line up, and changes nothing. Only a hit has a slot.
  Lookup find(const Line& line) const {
    const std::size_t index = set_of(line.number);
    const unsigned matches = sets_[index].matches(line.tag);
    return {matches != 0, index * kWays + std::countr_zero(matches)};
  }

  /// Starts to bring the line's set into the host's cache. Returns the set's first slot.
  std::size_t prefetch(const Line& line) const {
    const std::size_t index = set_of(line.number);
    __builtin_prefetch(&sets_[index]);
    __builtin_prefetch(&orders_[index]);
    return index * kWays;
  }

  /// Looks a line up, and brings it in if it is absent. A `streaming` line is the next to leave its set.
  [[gnu::always_inline]] Lookup touch(const Line& line, bool streaming = false) {
    const std::size_t index = set_of(line.number);
    Order& order = orders_[index];
    if (const unsigned matches = sets_[index].matches(line.tag); matches != 0) {
      const unsigned way = std::countr_zero(matches);
      order.promote(way);
      return {true, index * kWays + way};
    }
    const unsigned way = order.oldest();
    sets_[index].tags[way] = line.tag;
    if (!streaming) order.promote_oldest();
    return {false, index * kWays + way};
  }

 private:
  struct alignas(64) Set {
    std::array<std::uint32_t, kWays> tags{};

    /// A bit for each way that holds the tag.
    unsigned matches(std::uint32_t tag) const {
#if defined(__SSE2__)
      const auto equal = [&](int first) {
        const __m128i four = _mm_load_si128(reinterpret_cast<const __m128i*>(&tags[first]));
        return _mm_cmpeq_epi32(four, _mm_set1_epi32(static_cast<int>(tag)));
      };
      return _mm_movemask_epi8(
          _mm_packs_epi16(_mm_packs_epi32(equal(0), equal(4)), _mm_packs_epi32(equal(8), equal(12))));
#else
      unsigned ways = 0;
      for (int way = 0; way < kWays; ++way) ways |= unsigned{tags[way] == tag} << way;
      return ways;
#endif
    }
  };

  /// The ways of a set by their last use: one in each nibble, the most recent lowest.
  class Order {
   public:
    unsigned oldest() const { return nibbles_ >> 60; }
    void promote_oldest() { nibbles_ = std::rotl(nibbles_, 4); }

    void promote(unsigned way) {
      constexpr std::uint64_t kOnes = 0x1111111111111111;
      const std::uint64_t others = nibbles_ ^ way * kOnes;                  // only the way's nibble is zero
      const std::uint64_t zeros = (others - kOnes) & ~others & kOnes << 3;  // its top bit is the lowest set
      const std::uint64_t moved = zeros ^ (zeros - 1);                      // it, and the more recent ones
      nibbles_ = (nibbles_ & ~moved) | ((nibbles_ << 4 | way) & moved);
    }

   private:
    std::uint64_t nibbles_ = 0xfedcba9876543210;
  };

  std::size_t set_of(std::uint64_t line) const {
    const std::uint64_t rest = line >> part_bits_;
    const std::uint64_t in_part = scatters_ ? (mix_bits(rest) >> 32) * part_sets_ >> 32 : spread_(rest);
    return in_part << part_bits_ | (line - (rest << part_bits_));
  }

  int part_bits_;
  bool scatters_;
  std::uint64_t part_sets_;
  std::vector<Set> sets_;
  std::vector<Order> orders_;
  Spread spread_;
};

}  // namespace wavesim::sim
