#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

struct LdsExtent {
  std::uint32_t begin = kMaxLdsBytes, end = 0;

  void include(LdsExtent other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
  bool overlaps(LdsExtent other) const { return begin < other.end && other.begin < end; }
};

/// When a wave issued an instruction.
struct Moment {
  std::int64_t epoch = 0;  ///< how many barriers had opened
  std::int64_t cycle = 0;  ///< at the earliest
  /// It has its SIMD to itself and has not depended on memory since a barrier, so it is level with the
  /// others.
  bool in_step = false;
  std::uint32_t position = 0;  ///< in its WavePath
};

/// One LDS address for each lane.
struct LdsTouch {
  enum Use : std::uint8_t { kRead, kWrite, kAtomic };
  static constexpr int kUnknown = -1;

  /// The access is `accesses.part[part]`.
  LdsTouch(const Wave& by, const Step& step, const Accesses& accesses, int part, Moment at);

  bool has_one_address() const { return extent.end - extent.begin == static_cast<std::uint32_t>(bytes); }
  /// The last lane that covers a byte, or -1.
  int lane_at(std::uint32_t byte) const;
  /// A byte that a load to LDS writes too.
  std::optional<std::uint32_t> shared_with(const LdsTouch& load) const;
  /// What a lane writes to one of its bytes, or kUnknown. Loads to LDS agree if their sources do.
  int value_at(int lane, std::uint32_t byte) const {
    const std::uint32_t at = byte - address[lane];
    return has_lane(known, lane) ? static_cast<int>(data[at / 4][lane] >> at % 4 * 8 & 0xff) : kUnknown;
  }

  int wave, instruction;
  Moment moment;
  Use use;
  bool from_memory;
  bool guessed;  ///< Its lanes come from a guessed EXEC.
  int bytes;
  LaneMask lanes = 0, known = 0;
  LdsExtent extent;  ///< around all lanes
  std::array<std::uint32_t, kLanes> address{};
  std::vector<Lanes> data;  ///< by dword, if any lane is known

 private:
  void note_stored(const Wave& by, const Step& step, int part);
  void note_loaded(const Wave& by, const Access& source);
};

}  // namespace wavesim::sim
