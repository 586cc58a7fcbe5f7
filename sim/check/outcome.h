#pragma once

// Runs a job on seeded inputs, and keeps what it leaves behind.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/check/equivalence.h"
#include "sim/exec/semantics/access.h"
#include "sim/exec/state/memory.h"

namespace wavesim::sim {

using Addresses = std::vector<std::uint64_t>;
/// A wave's index, and one of its registers.
using WaveRegister = std::pair<int, isa::Reg>;
/// A scalar register has its value in every lane.
using WaveRegisterValues = std::map<WaveRegister, Lanes>;

struct Store {
  int instruction = 0, wave = 0, lane = 0;
  std::uint64_t address = 0;  ///< A seeded one need not be a multiple of four.
};

/// What is stored in one address space.
struct Written {
  SparseMemory memory;
  /// These two are known only without a launch.
  std::map<std::uint64_t, Store> last_stores;  ///< by dword
  std::set<int> read_back;                     ///< the stores of which some load saw a value
};

struct Outcome {
  Written global = {SparseMemory(3)};
  SparseMemory prepared{3};              ///< global memory before the job
  std::vector<std::int64_t> workgroups;  ///< how many ran in each launch
  bool complete = true;
  std::optional<std::string> deadlock;
  std::vector<std::string> assumptions;

  // The rest describes the one workgroup of a launch without arguments.
  Written lds;
  std::map<int, Written> scratch;  ///< by wave
  /// They leave out vector registers that the code never names, and addresses of code, which any edit moves.
  WaveRegisterValues first_registers, last_registers;
  /// The stores whose values count. That leaves out those that no lane ran, and those that were overwritten
  /// unread at a seeded global address, where a real one might differ.
  std::set<int> stores;

  /// The global dwords that the job wrote, ascending. Those that were prepared count only if they changed.
  Addresses global_writes() const;
};

/// `like` is an earlier outcome whose sample of workgroups is to be repeated.
Outcome run_seeded(const isa::Job& job, const EquivalenceOptions& options, const Outcome* like = nullptr);

std::uint32_t dword_at(const SparseMemory& memory, std::uint64_t address);

}  // namespace wavesim::sim
