#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/gpu/sample/window.h"

namespace wavesim::sim {

/// The tags of those sets of a cache into which the watched lines fall.
class SampledSets {
 public:
  /// What an access asks of the next level.
  struct Outcome {
    bool misses = false;
    bool waits = false;  ///< for its own miss, or for a line that is on its way for another workgroup
    int written_bytes = 0;
  };

  /// The cache is `scale` times its true size.
  SampledSets(const WatchedCache& cache, double scale)
      : is_l2_(cache.level == Level::l2),
        lines_(std::llround(scale * cache.lines / cache.period / Cache::kWays) * Cache::kWays),
        l2_(is_l2_ ? lines_ : 0, cache.chip),
        mall_(is_l2_ ? 0 : lines_),
        fills_(is_l2_ ? l2_.slots() : mall_.lines().slots()) {}

  Outcome access(const LineEvent& event, const isa::Instruction& instruction, bool streams) {
    const Line line(event.line);
    Outcome outcome;
    if (instruction.has(isa::Trait::load)) {
      const auto [hit, slot] = read(line, streams);
      Fill& fill = fills_[slot];
      if (!hit) fill.time = event.time;
      outcome.misses = !hit;
      outcome.waits =
          !hit || (std::abs(event.time - fill.time) < kInFlight && fill.workgroup != event.workgroup);
      fill.workgroup = event.workgroup;
    }
    if (instruction.has(isa::Trait::store)) {
      outcome.written_bytes = bytes_in(is_l2_ ? l2_.write(line, event.bytes, streams)
                                              : mall_.write(line, event.bytes.pieces(), streams));
    }
    return outcome;
  }

  void end_launch(Keeps keeps) {
    l2_.end_launch(keeps);
    std::ranges::fill(fills_, Fill());
  }

 private:
  /// A line that came in less than this long ago is still on its way.
  static constexpr std::int64_t kInFlight = 300;

  struct Fill {
    std::int64_t time = -kInFlight;
    std::uint32_t workgroup = 0;  ///< the last to read it
  };

  Cache::Lookup read(const Line& line, bool streams) {
    if (!is_l2_) return mall_.read(line, streams);
    double& filled_at = l2_.read(line, streams);
    return {std::exchange(filled_at, 0) != L2Tags::kAbsent, l2_.slot_of(filled_at)};
  }

  bool is_l2_;
  std::int64_t lines_;
  L2Tags l2_;
  MallTags mall_;
  std::vector<Fill> fills_;  ///< by slot
};

}  // namespace wavesim::sim
