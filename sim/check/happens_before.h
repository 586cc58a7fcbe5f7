// What the waves of a launch know of each other's accesses to global memory, by AMD's memory model.
//
// A wave numbers its accesses. A write to a flag releases how far its workgroup has got, together with all
// that the wave has acquired, and a read of the flag acquires that. Releases form a graph, so that a chain of
// them costs one node a link.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "isa/instruction.h"

namespace wavesim::sim {

/// How many of a wave's accesses have issued, have completed, and are written back from its XCD's L2.
struct WaveProgress {
  std::uint32_t issued = 0, done = 0, written_back = 0;

  void include(const WaveProgress& other);
};

/// A node of ReleaseGraph, which stands for itself and all that lead to it. Later nodes have higher numbers.
using Release = std::int32_t;
inline constexpr Release kNoRelease = -1;

class ReleaseGraph {
 public:
  Release release(std::int64_t workgroup, std::span<const WaveProgress> waves, Release acquired);
  Release join(Release one, Release other);
  /// The number that the next node will have.
  Release next() const { return static_cast<Release>(nodes_.size()); }
  std::int64_t host_bytes() const;

  /// Follows the graph back from one node, only as far as questions need.
  class Walk {
   public:
    explicit Walk(Release from) : frontier_({from}) {}

    /// What was released of a wave by the nodes from `since` on; nothing once the graph has been walked too
    /// much.
    std::optional<WaveProgress> progress(ReleaseGraph& graph, std::int64_t workgroup, int wave,
                                         Release since);

   private:
    std::set<Release, std::greater<>> frontier_;
    std::unordered_map<std::int64_t, std::vector<WaveProgress>> reached_;
  };

 private:
  struct Node {
    std::int64_t workgroup;
    std::uint32_t first_wave, waves;  ///< in `progress_`; a join has none
    std::array<Release, 2> parents;
  };

  std::vector<Node> nodes_;
  std::vector<WaveProgress> progress_;
  /// Each workgroup of a long chain may walk all the way back, so the steps are limited.
  std::int64_t steps_left_ = 1 << 23;
};

/// What each wave of one workgroup has done and learnt.
class GroupKnowledge {
 public:
  /// What a read may rely on. Past the caches, it is all that was acquired. Through a cache, it is what had
  /// been when that cache was last invalidated.
  enum View : std::uint8_t { kAcquired, kVectorCache, kScalarCache };

  GroupKnowledge(ReleaseGraph& graph, std::int64_t workgroup, int waves, isa::Target target)
      : graph_(graph), workgroup_(workgroup), target_(target), waves_(waves), at_barrier_(waves) {}

  /// Call for every vector or scalar memory instruction, fences included. Returns its number.
  std::uint32_t issue(int wave, const isa::Instruction& instruction);
  /// The access that issued last reads a flag, and acquires this once it has returned.
  void acquire(int wave, const isa::Instruction& instruction, Release release);
  /// The access that issued last writes a flag.
  Release release(int wave);
  void wait(int wave, isa::WaitCounts counts);
  void barrier();

  /// The waves may signal to each other through the LDS or a flag of their own scope, which is not followed.
  void note_local_flag() { has_local_flag_ = true; }
  bool has_local_flag() const { return has_local_flag_; }

  std::uint32_t barriers() const { return barriers_; }
  /// What `wave` knows of a wave of any workgroup, from the releases since `since`.
  std::optional<WaveProgress> knows(int wave, View view, std::int64_t workgroup, int other, Release since);

 private:
  /// What takes effect when an access completes.
  struct Awaited {
    std::uint32_t access = 0;
    Release acquired = kNoRelease;
    std::vector<std::uint32_t> written_back;  ///< by wave
  };

  struct WaveState {
    std::uint32_t issued = 0, done = 0;
    std::uint32_t last_store = 0, earlier_store = 0;  ///< The second leaves out the access that issued last.
    std::deque<std::uint32_t> in_flight;              ///< the numbers of its vector accesses
    std::deque<Awaited> awaited;
    Release awaited_scalar = kNoRelease, last_acquired = kNoRelease;
    std::array<Release, 3> views = {kNoRelease, kNoRelease, kNoRelease};
    std::vector<std::uint32_t> written_back;  ///< by wave
  };

  /// Adds what a wave knows by itself: its own progress, and whose accesses it has written back.
  void tell(std::size_t wave, std::span<WaveProgress> progress) const;
  void gain(WaveState& state, Release release);

  ReleaseGraph& graph_;
  std::int64_t workgroup_;
  isa::Target target_;
  std::vector<WaveState> waves_;
  std::vector<WaveProgress> at_barrier_;
  std::uint32_t barriers_ = 0;
  bool has_local_flag_ = false;
  std::map<Release, ReleaseGraph::Walk> walks_;
};

}  // namespace wavesim::sim
