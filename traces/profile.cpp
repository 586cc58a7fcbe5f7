#include "traces/profile.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/error.h"
#include "support/text.h"
#include "traces/main_loop.h"

namespace wavesim::traces {
namespace {

/// Sums over all waves for one loop, without its inner loops.
struct LoopTotals {
  double cycles = 0, mfma_cycles = 0, trip_count = 0;
  int waves = 0;
  bool loads = false, stores = false;  ///< in global memory
};

/// Adds a wave to `costs`, which is indexed by instruction, and counts it in the loops that it entered.
void add_wave(const WeightedWave& wave, const isa::ControlFlow& flow, std::vector<InstructionCost>& costs,
              std::vector<LoopTotals>& loops) {
  if (wave.size() == 0) return;
  for (int i = 0; i < wave.size(); ++i) wave.charge(i, costs[wave.instruction(i)]);
  costs[wave.instruction(wave.size() - 1)].cycles[Cause::memory_wait] +=
      static_cast<double>(drain_cycles(wave.run()));

  for (std::size_t i = 0; i < loops.size(); ++i) {
    const double iterations = costs[flow.loops[i].header].executions;
    if (iterations > loops[i].trip_count) ++loops[i].waves;
    loops[i].trip_count = iterations;
  }
}

int choose_loop(const isa::ControlFlow& flow, const std::vector<LoopTotals>& loops,
                std::optional<int> number) {
  std::vector<int> entered;
  std::vector<std::string> names;
  for (int i = 0; i < std::ssize(loops); ++i) {
    if (loops[i].waves == 0) continue;
    if (number == i + 1) return i;
    entered.push_back(i);
    names.push_back(std::to_string(i + 1));
  }
  if (number) {
    fail("no wave ran loop {}; {}", *number,
         names.empty() ? "the run has no loops" : "choose one of " + join(names, ", "));
  }
  if (entered.empty()) return -1;
  const int main =
      std::ranges::max(entered, {}, [&](int i) { return std::pair(loops[i].mfma_cycles, loops[i].cycles); });
  // When K is too short for a GEMM's loop, a loop of its epilogue is no stand-in.
  const bool passed_by = flow.loops[main].mfmas == 0 && std::ranges::any_of(flow.loops, &isa::Loop::mfmas);
  return passed_by ? -1 : main;
}

/// The loop, then the others that did the same matrix work in an iteration. A mask adds some instructions; a
/// loop that is longer by half, or that alone has no global loads or stores, is other work, such as a GEMM's
/// tail or the second GEMM of a fused pair.
std::vector<int> with_copies(int main, const isa::ControlFlow& flow, const std::vector<LoopTotals>& loops) {
  std::vector<int> copies = {main};
  const isa::Loop& original = flow.loops[main];
  for (int i = 0; i < std::ssize(loops); ++i) {
    const isa::Loop& loop = flow.loops[i];
    const auto [shorter, longer] = std::minmax(loop.instructions, original.instructions);
    const bool alike = loops[i].mfma_cycles > 0 && loop.mfmas == original.mfmas &&
                       2 * longer <= 3 * shorter && loops[i].loads == loops[main].loads &&
                       loops[i].stores == loops[main].stores;
    const auto nests = [&](int copy) { return flow.is_within(i, copy) || flow.is_within(copy, i); };
    if (alike && std::ranges::none_of(copies, nests)) copies.push_back(i);
  }
  return copies;
}

/// The shares are those of the waves that run the loop: one that only feeds them is not in a prologue.
void split_phases(std::span<const WeightedWave> waves, Profile& result) {
  result.prologue_cycles = result.wave_cycles;
  if (!result.loop) return;
  const auto cycles = [](const WeightedWave& wave, int begin, int end) {
    InstructionCost cost;
    for (int i = begin; i < end; ++i) wave.charge(i, cost);
    return cost.cycles.total();
  };
  double prologue = 0, loop = 0, all = 0;
  for (const Iteration& iteration : result.loop->iterations) {
    const WeightedWave& wave = waves[iteration.wave];
    loop += cycles(wave, iteration.begin, iteration.end);
    if (iteration.number > 0) continue;
    prologue += cycles(wave, 0, iteration.begin);
    all += cycles(wave, 0, wave.size()) + static_cast<double>(drain_cycles(wave.run()));
  }
  result.prologue_cycles = prologue * (result.wave_cycles / all);
  result.loop_cycles = loop * (result.wave_cycles / all);
  result.epilogue_cycles = std::max(0.0, all - prologue - loop) * (result.wave_cycles / all);
}

std::vector<SourceCost> by_source(const isa::Program& program, const std::vector<InstructionCost>& costs) {
  std::map<std::string_view, Breakdown> totals;
  for (const InstructionCost& cost : costs) {
    const std::string& source = program.origins[cost.instruction].source;
    if (!source.empty()) totals[source] += cost.cycles;
  }
  std::vector<SourceCost> sources;
  for (const auto& [source, cycles] : totals) sources.push_back({std::string(source), cycles});
  std::ranges::stable_sort(sources, std::greater{},
                           [](const SourceCost& cost) { return cost.cycles.stalled(); });
  return sources;
}

int most_resident(const Run& run, std::span<const SimdActivity> simds) {
  int most = 0;
  for (const SimdActivity& simd : simds) {
    std::map<Cycle, int> changes;
    for (const int wave : simd.waves) {
      ++changes[run.waves[wave].begin];
      --changes[run.waves[wave].end];
    }
    int resident = 0;
    for (const auto& [cycle, change] : changes) most = std::max(most, resident += change);
  }
  return most;
}

}  // namespace

Breakdown& Breakdown::operator+=(const Breakdown& other) {
  for (int i = 0; i < kCauseCount; ++i) cycles[i] += other.cycles[i];
  return *this;
}

Breakdown& Breakdown::operator*=(double factor) {
  for (double& part : cycles) part *= factor;
  return *this;
}

double Breakdown::total() const { return std::accumulate(cycles.begin(), cycles.end(), 0.0); }

Cause Breakdown::worst() const {
  const auto largest = std::max_element(cycles.begin() + 1, cycles.end());
  return *largest > 0 ? static_cast<Cause>(largest - cycles.begin()) : Cause::none;
}

std::vector<Cause> Breakdown::ranked() const {
  std::vector<Cause> causes;
  for (int i = 0; i < kCauseCount; ++i) {
    if (cycles[i] > 0) causes.push_back(static_cast<Cause>(i));
  }
  std::ranges::stable_sort(causes, std::greater{}, [&](Cause cause) { return (*this)[cause]; });
  return causes;
}

Profile profile(const Run& run, std::optional<int> loop_number) {
  if (run.waves.empty()) return {};
  const isa::Program& program = *run.program;
  const isa::ControlFlow flow = control_flow(program);
  const auto simds = simd_activity(run);
  const auto matrix = matrix_cycles(program);

  std::vector<WeightedWave> waves;
  std::vector<InstructionCost> costs(program.instructions.size());
  std::vector<LoopTotals> loops(flow.loops.size());
  for (const WaveRun& wave : run.waves) add_wave(waves.emplace_back(wave, flow), flow, costs, loops);

  Profile result{.waves = static_cast<int>(waves.size()), .waves_per_simd = most_resident(run, simds)};
  for (int i = 0; i < std::ssize(costs); ++i) {
    const double mfma_cycles = costs[i].executions * matrix[i];
    result.stalls += costs[i].cycles;
    result.mfma_cycles += mfma_cycles / result.waves;
    if (const int loop = flow.loop_around(i); loop >= 0) {
      loops[loop].cycles += costs[i].cycles.total();
      loops[loop].mfma_cycles += mfma_cycles;
      const isa::Instruction& instruction = program.instructions[i];
      const bool writes = instruction.has(isa::Trait::store) || instruction.has(isa::Trait::atomic);
      if (instruction.unit() == isa::Unit::vmem) (writes ? loops[loop].stores : loops[loop].loads) = true;
    }
  }
  const double all_cycles = result.stalls.total();
  result.stalls *= 1.0 / result.waves;
  result.wave_cycles = result.stalls.total();
  result.instructions = rank_costs(std::move(costs), 1.0 / result.waves, &Breakdown::stalled);
  result.sources = by_source(program, result.instructions);

  std::vector<int> copies;
  if (const int main = choose_loop(flow, loops, loop_number); main >= 0) {
    copies = loop_number ? std::vector{main} : with_copies(main, flow, loops);
    result.loop = profile_main_loop(run, flow, waves, simds, copies);
  }
  for (int i = 0; i < std::ssize(loops); ++i) {
    if (loops[i].waves == 0) continue;
    const isa::Loop& loop = flow.loops[i];
    result.loops.push_back({i + 1, loop.header, loop.instructions, loop.mfmas, loops[i].waves,
                            loops[i].trip_count / loops[i].waves, loops[i].cycles / all_cycles,
                            std::ranges::count(copies, i) > 0});
  }
  split_phases(waves, result);
  return result;
}

}  // namespace wavesim::traces
