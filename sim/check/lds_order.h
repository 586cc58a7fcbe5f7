#pragma once

// Checks one workgroup's LDS accesses by their order: races between its waves, and loads to LDS.

#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "sim/check/code_facts.h"
#include "sim/check/lds_conflicts.h"
#include "sim/check/lds_touch.h"
#include "sim/check/wave_path.h"

namespace wavesim::sim {

class LdsOrder {
 public:
  LdsOrder(int waves, const CodeFacts& code, const RunRecipe& run, LdsConflicts& conflicts)
      : waves_(waves), code_(code), run_(run), conflicts_(conflicts) {}
  LdsOrder(const LdsOrder&) = delete;
  /// Reports the conflicts of reads, now that it is known which of them had their results used.
  ~LdsOrder();

  void issue(const Wave& wave, int instruction) {
    Follower& follower = waves_[wave.index];
    follower.now.cycle = code_.time.issue(instruction, follower.clock);
    follower.now.position = follower.path.add(wave, instruction);
  }
  /// `usable` is false if the addresses are unknown, or the lanes neither known nor guessed.
  void access(const Wave& wave, const Step& step, const Accesses& accesses, bool usable);
  void wait(const Wave& wave, isa::WaitCounts counts);
  void barrier();

 private:
  using Operation = std::vector<LdsTouch>;

  struct Follower {
    InFlight<Operation> in_flight;
    WaveClock clock;
    Moment now;
    WavePath path;
  };

  /// Whether the order of two accesses that share bytes can change a value.
  struct Clash {
    std::uint32_t byte = 0;
    bool depends_on_values = false;
  };

  void find_early_use(const LdsTouch& touch);
  void find_early_load(const LdsTouch& load);
  bool meets_another_wave(const LdsTouch& touch) const;
  bool is_open(int instruction);
  void find_races(const LdsTouch& touch);
  std::optional<Clash> clash_of(const LdsTouch& witness, const LdsTouch& touch) const;
  /// The last write of a byte by the wave that reads it, since the barrier; null if there is none.
  const LdsTouch* own_write(const LdsTouch& read, std::uint32_t byte) const;
  bool are_distant(const LdsTouch& one, const LdsTouch& other) const;
  void report_race(const LdsTouch& first, const LdsTouch& second, Clash clash);
  /// `describe` gives the message.
  void report(const LdsTouch& first, const LdsTouch& second, FindingCause cause, bool depends_on_values,
              const auto& describe);
  void mark(const LdsTouch& touch);
  void settle_writes();

  std::vector<Follower> waves_;
  /// By use and byte: the waves whose accesses no barrier has yet put behind the others.
  std::array<std::vector<std::uint16_t>, 3> users_;
  std::array<LdsExtent, 3> extents_;  ///< by use: around those bytes
  std::vector<LdsTouch> witnesses_;   ///< those accesses, or if they are too many, one for each of those bits
  std::vector<std::int16_t> settled_;  ///< by byte: what it held at the last barrier, as far as that is known
  std::vector<std::int8_t> lane_at_;   ///< by byte: the lane of the access that is being judged, or -1
  LdsConflicts of_reads_;
  /// By their place there: the wave and the position of each read.
  std::vector<std::set<std::pair<int, std::uint32_t>>> reads_;
  std::map<int, int> turns_;  ///< by instruction
  bool computes_everything_ = false;
  const CodeFacts& code_;
  RunRecipe run_;
  LdsConflicts& conflicts_;
};

}  // namespace wavesim::sim
