#pragma once

// Finds the lines that a workgroup touches, and when. Its waves mostly make the same accesses at fixed
// distances from each other. Once whole workgroups have shown those, only one wave of each kind is executed.

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "sim/exec/walks/sweeps.h"
#include "sim/gpu/prepared_job.h"
#include "sim/memory/tags.h"

namespace wavesim::sim {

/// The lines that some waves touch together, ascending, from that of a sweep's base.
struct Pattern {
  std::vector<std::int64_t> lines;
  std::vector<ByteMask> masks;
  std::vector<float> residues;  ///< of the lines, modulo the outliner's period
  int waves = 0;
  int piece_bytes = 0;  ///< in the pieces that the masks touch

  bool operator==(const Pattern&) const = default;
};

struct Outline {
  struct Entry {
    Sweep sweep;
    const Pattern* pattern = nullptr;
  };

  std::vector<Entry> entries;
  std::int64_t span = 0;    ///< as in Work, as far as the waves were followed
  bool cut = false;         ///< A wave was not followed to its end.
  std::int64_t effort = 0;  ///< the accesses that were really executed
};

class Outliner {
 public:
  /// A wave is followed until it has executed `most_accesses`.
  Outliner(const PreparedLaunch& launch, int line_bytes, std::int64_t period, std::int64_t most_accesses);

  /// The result is valid until the next call.
  const Outline& outline(std::int64_t workgroup);

 private:
  /// An instruction, a leading wave, and the shape of that wave's footprint.
  using Key = std::tuple<std::uint32_t, int, const std::int64_t*>;

  struct Learnt {
    Pattern pattern;
    std::int64_t workgroup = 0;  ///< the first that showed it
    bool confirmed = false, refuted = false;
  };

  void follow(std::span<TimedWave* const> waves);
  bool outline_by_leaders();
  void outline_all(std::int64_t workgroup);
  Pattern pattern_of(std::span<const int> waves, std::size_t sweep) const;

  int line_bytes_;
  std::int64_t period_, most_accesses_;
  JobMemory contents_;
  Dispatch dispatch_;
  Workgroup workgroup_;
  std::vector<TimedWave*> waves_, leaders_, followers_;
  std::deque<SweepFinder> finders_;  ///< by wave
  const Shapes* shapes_ = nullptr;   ///< which the keys point into
  std::map<Key, Learnt> learnt_;
  std::deque<Pattern> own_patterns_;  ///< of the present outline
  std::int64_t outlined_ = 0;
  Outline outline_;
};

}  // namespace wavesim::sim
