#pragma once

// The executor's interface for timing: it runs only what addresses and branches depend on, and feeds the
// core.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "isa/launch.h"
#include "sim/exec/stream.h"

namespace wavesim::sim {

/// A program, decoded and sliced. It is immutable, so launches and threads can share it.
struct Executable;

std::shared_ptr<const Executable> prepare(std::shared_ptr<const isa::Program> program);
const isa::ControlFlow& control_flow_of(const Executable& executable);
/// Whether a branch or address depends on a device-scope load or an atomic, as in stream-K.
bool reads_flags(const Executable& executable);

class Memory;     // sim/exec/state/memory.h
class TimedWave;  // sim/exec/timing/timed_wave.h
struct SkippedTime;

/// Where a branch goes when its condition is unknown: through one loop a number of times, and then out.
struct PathChoice {
  int loop = -1;  ///< index in ControlFlow::loops; -1 for the main loop
  int trip_count = 16;
};

struct DispatchOptions {
  PathChoice path;
  /// A loop that has streamed this many iterations is fast-forwarded to its last two. Zero streams every
  /// iteration.
  int streamed_iterations = 0;
  /// The same for a loop that holds another, such as a persistent kernel's loop over tiles.
  int streamed_outer_iterations = 0;
  /// If this is not zero, loops stream fewer iterations where a wave might otherwise stream more instructions
  /// than this. The chosen loop still streams its iterations.
  std::int64_t streamed_instructions = 0;
  /// Without it, flags are unknown, and a wave leaves a spin loop after one iteration.
  Memory* flags = nullptr;
  /// What other loads find in the buffers. Without it, that is unknown.
  Memory* data = nullptr;
  /// With it, waves note when they pass the headers of loops, and skip iterations on order.
  SkippedTime* skipped = nullptr;
  bool record_lds_accesses = false;
};

/// What the executor learnt, or had to assume.
struct ExecutionNotes {
  std::vector<std::string> assumptions;
  int lds_bytes_touched = 0;            ///< one past the highest byte at a known address
  std::int64_t path_disagreements = 0;  ///< known conditions that a recorded path contradicts
  std::vector<traces::LdsAccess>
      lds_accesses;  ///< by instruction, if asked for; a companion has them for all

  void merge(const ExecutionNotes& other);
};

class Dispatch;

/// The waves of one workgroup. It serves one thread at a time, and its Dispatch must outlive it.
/// A wave that runs without end makes `refill` throw InputError.
class Workgroup {
 public:
  /// `index` counts x fastest. It shares the memoised costs of a `companion` of the same dispatch, if given;
  /// the two then serve one thread at a time between them.
  Workgroup(const Dispatch& dispatch, std::int64_t index, const Workgroup* companion = nullptr);
  Workgroup(Workgroup&&) noexcept;
  Workgroup& operator=(Workgroup&&) noexcept;
  ~Workgroup();

  /// Becomes another workgroup. This is cheaper than a new one: memory and memoised costs are kept.
  /// Only the first `waves` start again, if that is given.
  void restart(std::int64_t index, int waves = isa::kMaxWorkgroupWaves);

  int waves() const;
  /// Stays valid when the workgroup moves or restarts.
  StreamSource& wave(int index);
  TimedWave& timed_wave(int index);
  /// Makes a wave run exactly these instructions, as a thread trace recorded them. They must outlive it.
  void follow(int wave, std::span<const std::int32_t> path);

  /// How often this workgroup and its companions have streamed each block, across restarts.
  std::span<const std::int64_t> block_visits() const;
  /// The notes cover every workgroup that this object has run, across restarts.
  ExecutionNotes notes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One launch, ready to run. It is immutable, so workgroups on several threads can share it.
///
/// A launch without arguments has unknown workgroup ids too. A program with neither s_endpgm nor a loop is a
/// loop body: it starts again after its last instruction, with no branch, `path.trip_count` times in all.
class Dispatch {
 public:
  /// Prepares the launch's program, unless `executable` already holds it.
  Dispatch(isa::Launch launch, std::vector<isa::Buffer> buffers, DispatchOptions options = {},
           std::shared_ptr<const Executable> executable = nullptr);
  Dispatch(Dispatch&&) noexcept;
  ~Dispatch();

  const isa::Launch& launch() const;
  const isa::ControlFlow& control_flow() const;

 private:
  friend class Workgroup;
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace wavesim::sim
