#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program.h"

namespace wavesim::traces {

/// Shader clocks. A wave can issue once in each slot.
using Cycle = std::int64_t;
inline constexpr Cycle kSlot = isa::kIssueCycles;

/// Why a wave did not issue in a slot.
enum class Cause : std::uint8_t {
  none,
  fetch,         ///< code had not arrived, after a branch or in a dense stretch
  interlock,     ///< a fixed gap between kinds of instruction
  nop,           ///< s_nop or s_sleep
  lds_wait,      ///< s_waitcnt on LDS
  scalar_wait,   ///< s_waitcnt on a scalar load
  memory_wait,   ///< s_waitcnt on vector memory
  barrier,       ///< other waves had not arrived
  mfma_busy,     ///< the matrix core, or the VALU in its shadow
  valu_busy,     ///< a multi-slot VALU instruction
  lds_busy,      ///< the LDS port or queue, or a write's data transfer
  lds_conflict,  ///< as lds_busy or lds_wait, while bank conflicts held the LDS
  memory_busy,   ///< the vector memory queue or a full counter
  arbitration,   ///< another wave took the slot
};
inline constexpr int kCauseCount = static_cast<int>(Cause::arbitration) + 1;

/// As spelled above, but "issue" for Cause::none.
std::string_view name(Cause cause);
/// A few words for a report, such as "waiting for LDS".
std::string_view describe(Cause cause);

/// One instruction of one wave. From the slot after the previous `issue` the wave is idle until `attempt`,
/// then stalled until `issue`. Waits, nops and barriers "issue" in the slot in which they finish.
struct Issue {
  Cycle attempt = 0;
  Cycle issue = 0;
  std::int32_t instruction = 0;
  std::int32_t latency = 0;      ///< from `issue` until the unit or counter is released; 0 if unknown
  std::int32_t waited_for = -1;  ///< for a wait that blocked: the index in `issues` of what released it
  Cause idle = Cause::none;
  Cause stall = Cause::none;
  bool taken = false;
};

/// Loop iterations that were not simulated because they repeat the ones before.
struct Skip {
  std::int32_t before_issue = 0;  ///< index in `issues`
  std::int32_t header = 0;        ///< instruction
  std::int64_t iterations = 0;
  Cycle cycles = 0;  ///< what they stand for; later stamps do not include it
};

struct WaveRun {
  int engine = 0;  ///< shader engine: waves of one engine share a compute unit and a time origin
  int cu = 0, simd = 0, slot = 0;
  std::int64_t workgroup = 0;
  int index = 0;  ///< within the workgroup
  Cycle begin = 0, end = 0;
  std::vector<Issue> issues;
  std::vector<Skip> skips;
};

/// The worst bank conflict of one LDS instruction, or one sample of it if it has none.
struct LdsAccess {
  std::int32_t instruction = 0;
  int cycles = 0, ideal_cycles = 0;
  std::vector<std::int32_t> addresses;  ///< by lane; -1 for an inactive one
  std::vector<std::uint8_t> phases;     ///< by lane
  int banks = 0;
  std::vector<int> colliding_lanes;  ///< on the busiest bank
};

/// Every instruction issued on the recorded compute units, simulated or measured.
struct Run {
  std::shared_ptr<const isa::Program> program;
  bool measured = false;
  std::vector<WaveRun> waves;
  std::vector<LdsAccess> lds_accesses;
  std::vector<std::string> assumptions;  ///< also says so if the record was cut
  /// The matrix cores' busy share in skipped iterations, where workgroups share a compute unit. The recorded
  /// iterations cannot show it, since far more of them run beside another workgroup's start or end.
  std::optional<double> skipped_mfma_utilization;
};

/// A workgroup's stay on a compute unit, for the whole-GPU picture.
struct WorkgroupSpan {
  std::int64_t workgroup = 0;
  int cu = 0;
  Cycle begin = 0, end = 0;
};

}  // namespace wavesim::traces
