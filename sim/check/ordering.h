#pragma once

// Checks one workgroup's accesses by their order: LDS races, loads to LDS, and flags.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "sim/check/finding_log.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

class OrderingCheck {
 public:
  OrderingCheck(int waves, FindingLog& log) : in_flight_(waves), log_(log) {}

  /// `usable` is false if the addresses are unknown, or the lanes neither known nor guessed. `partial_result`
  /// marks a store that a flag may announce.
  void access(const Wave& wave, const Step& step, const Accesses& accesses, bool usable, bool partial_result);
  /// Call before `access`, for a store that raises a flag.
  void raise_flag(const Wave& wave, const Step& step);
  void wait(const Wave& wave, isa::WaitCounts counts);
  void barrier();

 private:
  enum Use : std::uint8_t { kRead, kWrite, kAtomic };

  struct Extent {
    std::uint32_t begin = kMaxLdsBytes, end = 0;

    void include(Extent other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
    bool overlaps(Extent other) const { return begin < other.end && other.begin < end; }
  };

  /// One LDS address for each lane.
  struct Touch {
    int wave = 0, instruction = 0;
    std::int64_t epoch = 0;  ///< how many barriers opened before its issue
    Use use = kRead;
    bool from_memory = false;
    int bytes = 0;
    LaneMask lanes = 0;
    Extent extent;  ///< around all lanes
    std::array<std::uint32_t, kLanes> address{};
    bool guessed = false;  ///< Its lanes come from a guessed EXEC.

    bool has_one_address() const { return extent.end - extent.begin == static_cast<std::uint32_t>(bytes); }
    bool covers(std::uint32_t byte) const;
    /// A byte that a load to LDS writes too.
    std::optional<std::uint32_t> shared_with(const Touch& load) const;
  };

  struct Operation {
    int instruction = 0;
    std::int64_t epoch = 0;
    bool partial_result = false;
    std::vector<Touch> touches;
  };

  std::uint16_t users_of(std::uint32_t byte) const {
    return users_[kRead][byte] | users_[kWrite][byte] | users_[kAtomic][byte];
  }
  Touch touch_of(const Wave& wave, const Step& step, const Access& access) const;
  void find_early_use(const Touch& touch);
  void find_early_load(const Touch& load);
  void find_race(const Wave& wave, const Step& step, const Touch& touch, int part);
  static bool may_be_the_guess(const Touch& first, const Touch& second);
  /// With `maybe_equal`, a store that races only with itself is left unchecked.
  void report_race(const Touch& touch, std::uint32_t byte, unsigned uses, bool maybe_equal);
  void note_changes(const Wave& wave, const Step& step, const Touch& touch, int part);
  void mark(const Touch& touch);

  std::vector<InFlight<Operation>> in_flight_;
  /// By use and byte: the waves whose accesses no barrier has yet put behind the others.
  std::array<std::vector<std::uint16_t>, 3> users_;
  std::array<Extent, 3> extents_;  ///< by use: around those bytes
  std::vector<Touch> witnesses_;   ///< an access for each of those bits
  /// Addresses that were used and then changed since the last barrier. No write to them is harmless.
  std::unordered_set<std::uint32_t> unsettled_;
  std::int64_t epoch_ = 0;
  FindingLog& log_;
};

}  // namespace wavesim::sim
