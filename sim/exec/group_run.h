#pragma once

// Runs workgroups without timing them: each wave up to its next barrier, one after the other.

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "sim/exec/numeric.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// A wave that reads the same flag over and over.
struct Spin {
  std::int64_t workgroup = 0;
  Poll poll;
  std::int64_t others = 0;  ///< workgroups that wait as well
  bool chip_full = false;   ///< they take every place, and further workgroups are yet to start
};

class GroupRun {
 public:
  GroupRun(const LaunchContext& context, std::int64_t index, Memory& global,
           const NumericOptions& options = {}, std::unique_ptr<Observer> observer = nullptr,
           Memory* data = nullptr);

  /// Runs to the end, or until each wave that could go on has polled `patience` times in vain.
  std::optional<Spin> run(std::int64_t patience);
  /// For a workgroup that no other will answer. It is patient all the same, since a compare-and-swap that is
  /// tried again reads like a poll.
  void run_alone() {
    constexpr std::int64_t kPolls = 64;
    run(kPolls);
  }
  /// From now on, a wave that has raised a flag and awaited one stops once before it raises another, as if it
  /// spun. All workgroups then pass a barrier of the grid before one reaches the next, which would order
  /// them.
  void give_way() { gives_way_ = true; }
  /// Grows whenever a wave reads something new from a flag.
  std::size_t news() const;

  /// The instructions that all waves together have executed.
  std::int64_t executed() const;

  const Group& group() const { return group_; }
  const std::deque<Wave>& waves() const { return waves_; }

 private:
  void advance(Wave& wave, std::int64_t patience);

  std::unique_ptr<Memory> lds_;
  std::unique_ptr<Observer> observer_;
  Group group_;
  std::deque<Wave> waves_;
  std::int64_t barriers_ = 0;  ///< how many have opened
  bool reversed_;
  bool gives_way_ = false;
};

/// Runs the workgroups that `next` makes until it returns null, and hands each to `finish`. One that waits
/// for a flag is set aside until others have run. Returns a wave that waits for ever, if there is one.
/// At most `places` workgroups have started and not ended.
std::optional<Spin> run_workgroups(const std::function<std::unique_ptr<GroupRun>()>& next,
                                   const std::function<void(const GroupRun&)>& finish = {},
                                   std::int64_t places = std::numeric_limits<std::int64_t>::max());

/// The `turn`th of `count` workgroups in an order that samples the grid well at any length: the first, the
/// last, and then the rest in long strides.
std::int64_t sampled_workgroup(std::int64_t turn, std::int64_t count);

std::string describe(const Spin& spin, std::span<const isa::Buffer> buffers);

}  // namespace wavesim::sim
