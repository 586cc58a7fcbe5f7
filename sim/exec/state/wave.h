#pragma once

// One wave: its registers, its place in the program, and what it shares with its workgroup and launch.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "isa/launch.h"
#include "sim/exec/assumptions.h"
#include "sim/exec/executable.h"
#include "sim/exec/path.h"
#include "sim/exec/place.h"
#include "sim/exec/semantics/transfer.h"
#include "sim/exec/state/in_flight.h"
#include "sim/exec/state/memory.h"

namespace wavesim::sim {

inline std::uint64_t address_after(const isa::Instruction& instruction) {
  return kCodeAddress + instruction.address + instruction.bytes;
}

/// Bits for the values that are unknown. The nth dword of the arguments, and the nth scalar register, hold
/// `first + n * step`; data from memory is seeded by `first`.
struct Guess {
  std::uint32_t first = 0;
  int step = 0;

  std::uint32_t nth(std::uint32_t n) const { return first + n * step; }
  bool operator==(const Guess&) const = default;
};

/// What the workgroups of a launch share.
struct LaunchContext {
  LaunchContext(isa::Launch dispatched, std::shared_ptr<const Executable> prepared, PathChoice choice,
                std::optional<Guess> guessed = {});

  isa::Launch launch;
  std::shared_ptr<const Executable> executable;
  Path path;
  /// With a guess, branches and EXEC follow the bits that it leads to, though those still count as unknown. A
  /// wave then ends where a loop would exceed the path's iterations.
  std::optional<Guess> guess;
  SparseMemory constants;  ///< arguments, the dispatch packet and the code object's data
  std::vector<std::array<Lanes, 3>> work_item_ids;  ///< by wave: the first three VGPRs
  std::int64_t instruction_limit = 0;               ///< of one wave; beyond it, a loop counts as endless
};

/// Sees a workgroup's accesses and waits, in the order in which they issue.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Called before each instruction, whether or not the run computes it.
  virtual void issue(const Wave& /*wave*/, int /*instruction*/) {}
  /// Called for everything that a counter counts, even if it has no address.
  virtual void access(const Wave& /*wave*/, const Step& /*step*/, const Accesses& /*accesses*/) {}
  virtual void wait(const Wave& /*wave*/, isa::WaitCounts /*counts*/) {}
  /// Every wave has arrived at a barrier, or ended.
  virtual void barrier() {}
};

/// What the waves of a workgroup share.
struct Group {
  const LaunchContext& context;
  std::int64_t index = 0;
  Memory* global = nullptr;  ///< A sliced run keeps only flags there.
  Memory* lds = nullptr;
  Observer* observer = nullptr;
  Assumptions assumptions;
  bool lds_holds_known = false;  ///< a known value may have been stored there
  Memory* data = nullptr;        ///< what the other loads of a sliced run find in buffers
  /// Where a region of divergent code is entered on an unknown condition, some lanes are taken to enter it.
  bool guesses_lanes = false;
};

struct Position {
  int pc = 0;
  bool ended = false;
  bool indexing = false;  ///< between s_set_gpr_idx_on and s_set_gpr_idx_off
  std::int64_t barriers = 0;
  std::vector<std::int64_t> iterations;  ///< by loop: visits to its header since the wave entered it
  Tally tally;
};

/// How a wave has dealt with flags. Times are Work::span, and negative for never.
struct Signals {
  std::int64_t raised = -1;   ///< when it last wrote a flag, before it read any
  std::int64_t awaited = -1;  ///< when it first read one
  /// It took a value from an atomic, or passed a signal on, so its course depends on the order of others.
  bool chained = false;
  std::uint64_t lowest = UINT64_MAX, highest = 0;  ///< of the flags that it read

  void note(std::uint64_t flag, bool writes, bool returns, std::int64_t now) {
    if (!writes) {
      if (awaited < 0) awaited = now;
      lowest = std::min(lowest, flag);
      highest = std::max(highest, flag);
    } else if (returns || (awaited >= 0 && (flag < lowest || flag > highest))) {
      chained = true;
    } else if (awaited < 0) {
      raised = now;
    }
  }
};

/// One read of a flag.
struct Poll {
  int instruction = -1;
  std::uint64_t address = 0;
  std::uint32_t value = 0;
  std::uint16_t opcode = 0;

  /// The copies of an unrolled poll count as one.
  bool operator==(const Poll& other) const {
    return address == other.address && value == other.value && opcode == other.opcode;
  }
};

/// Tells a wave that spins on a flag from one that makes progress.
class PollHistory {
 public:
  void note(const Poll& poll) {
    latest = poll;
    if (std::ranges::count(recent_, poll) > 0) {
      ++repeats;
    } else {
      repeats = 0;
      recent_[news++ % recent_.size()] = poll;
    }
  }

  Poll latest;
  std::int64_t repeats = 0;  ///< polls in a row that saw nothing new
  std::size_t news = 0;

 private:
  std::array<Poll, 8> recent_;
};

class Wave {
 public:
  Wave(Group& shared, int number);

  /// Sets up the registers for the group's workgroup.
  void start();

  void execute(const Listing& listing, int end) {
    for (const Step& step : listing.of(position.pc, end)) step.run(*this, step);
  }
  /// Moves on from a run that ended with instruction `last`. Returns whether it jumped.
  bool leave_run(int last);
  /// Moves to an instruction, counting iterations if a loop starts there.
  void go(int from, int to);
  /// Whether the conditional branch at `site` jumps.
  Scalar condition(const Site& site) const;
  /// Throws InputError once the wave has run longer than any real one.
  void count_instructions(int count) {
    executed_ += count;
    if (executed_ > group.context.instruction_limit) give_up();
  }
  [[noreturn]] void give_up() const;
  /// Throws InputError.
  [[noreturn]] void fail_at(int instruction, std::string_view cause) const;
  std::int64_t executed() const { return executed_; }

  const isa::Program& program() const { return *executable.program; }
  isa::Target target() const { return target_; }
  bool computes_everything() const { return purpose_ >= Purpose::numbers; }
  bool seeded() const { return purpose_ == Purpose::seeded; }
  /// Whether an unknown value's bits are worked out all the same.
  bool computes_unknowns() const { return computes_unknowns_; }
  /// Timing takes an unknown EXEC to mask nothing. A check may not, so without a guess, what is written under
  /// it is unknown.
  bool trusts_lanes() const {
    return purpose_ != Purpose::ordering || computes_unknowns_ || registers.exec_known();
  }

  Group& group;
  const Executable& executable;
  const int index;
  Registers registers;
  Position position;
  SparseMemory scratch;
  PollHistory polls;
  Signals signals;
  std::unique_ptr<InFlight<Transfer>> in_flight;  ///< only if loads land late

 private:
  void fill_registers();
  void set_up_scalars(const isa::Descriptor& descriptor);
  bool jumps(int branch);
  /// Where known branches lead from an instruction, as far as scalar code decides it.
  int look_ahead(int from, int loop);
  /// The instruction that a branch leads to, or -1 if that is unknown.
  int destination(const isa::Instruction& branch) const;

  isa::Target target_;
  Purpose purpose_;
  bool computes_unknowns_;
  std::int64_t executed_ = 0;
};

}  // namespace wavesim::sim
