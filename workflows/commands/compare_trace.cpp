#include "workflows/compare_trace.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
// Boost 1.74 needs <cmath> first.
#include <boost/math/statistics/univariate_statistics.hpp>

#include "isa/analysis/control_flow.h"
#include "sim/cu/replay.h"
#include "support/error.h"
#include "traces/thread_trace.h"
#include "traces/weighted_wave.h"

namespace wavesim::workflows {

namespace {

using traces::Cycle;
using traces::Run;

/// A full memory queue alone holds an instruction for less than this.
constexpr Cycle kLongStall = 128;
constexpr int kFewestStallFreeIterations = 20;

/// Issues [begin, end) of one wave, which are the same in the measured and the simulated run.
struct Stretch {
  int wave = 0, begin = 0, end = 0;
};

Cycle cycles_of(const Run& run, const Stretch& stretch) {
  const auto& issues = run.waves[stretch.wave].issues;
  return issues[stretch.end - 1].issue - issues[stretch.begin - 1].issue;
}

std::optional<double> median_cycles(const Run& run, std::span<const Stretch> stretches) {
  if (stretches.empty()) return std::nullopt;
  std::vector<double> cycles;
  for (const Stretch& stretch : stretches) cycles.push_back(static_cast<double>(cycles_of(run, stretch)));
  return boost::math::statistics::median(cycles);
}

bool waits_on_memory(const isa::Instruction& instruction) {
  if (!instruction.has(isa::Trait::wait)) return instruction.unit() == isa::Unit::vmem;
  return isa::WaitCounts::decode(instruction.operand[0].value).vm != isa::WaitCounts::kMaxVm;
}

/// When the waves of each compute unit came out of long stalls on memory. One wave's stall is the others'
/// time at a barrier, so it disturbs them all.
class MemoryStalls {
 public:
  explicit MemoryStalls(const Run& run) : run_(run) {
    for (const traces::WaveRun& wave : run.waves) {
      std::vector<Cycle>& ends = ends_[wave.engine];
      for (const traces::Issue& issue : wave.issues) {
        const bool is_long = issue.issue - issue.attempt > kLongStall;
        if (is_long && waits_on_memory(run.program->instructions[issue.instruction]))
          ends.push_back(issue.issue);
      }
    }
    for (auto& [engine, ends] : ends_) std::ranges::sort(ends);
  }

  bool disturb(const Stretch& stretch) const {
    const traces::WaveRun& wave = run_.waves[stretch.wave];
    const std::vector<Cycle>& ends = ends_.at(wave.engine);
    const auto next = std::ranges::upper_bound(ends, wave.issues[stretch.begin - 1].issue);
    return next != ends.end() && *next <= wave.issues[stretch.end - 1].issue;
  }

 private:
  const Run& run_;
  std::map<int, std::vector<Cycle>> ends_;
};

/// The iterations of each loop, and last what lies outside all loops.
std::vector<std::vector<Stretch>> find_stretches(const Run& run, const isa::ControlFlow& flow) {
  std::vector<std::vector<Stretch>> stretches(flow.loops.size() + 1);
  for (int wave = 0; wave < std::ssize(run.waves); ++wave) {
    const auto& issues = run.waves[wave].issues;
    std::vector<int> iteration_begin(flow.loops.size(), -1);  // -1 in a first iteration
    for (int i = 1; i < std::ssize(issues); ++i) {
      const int loop = flow.loop_around(issues[i].instruction);
      if (loop < 0) {
        stretches.back().push_back({wave, i, i + 1});
      } else if (flow.loops[loop].header == issues[i].instruction) {
        const bool again = flow.in_loop(issues[i - 1].instruction, loop);
        if (again && iteration_begin[loop] >= 0) stretches[loop].push_back({wave, iteration_begin[loop], i});
        iteration_begin[loop] = again ? i : -1;
      }
    }
  }
  return stretches;
}

/// Without what depends on memory.
double measured_core_cycles(const GapComparisons& gaps) {
  double cycles = 0;
  for (const GapComparison& gap : gaps.instructions)
    cycles += gap.depends_on_memory ? 0 : gap.executions * gap.measured;
  return cycles;
}

/// Executions are counted per one of `count`.
GapComparisons compare_gaps(const Run& measured, const Run& simulated, std::span<const Stretch> stretches,
                            std::size_t count) {
  const auto& instructions = measured.program->instructions;
  std::vector<GapComparison> sums(instructions.size());
  std::vector<traces::Breakdown> causes(instructions.size());
  for (const Stretch& stretch : stretches) {
    const auto& real = measured.waves[stretch.wave].issues;
    const auto& model = simulated.waves[stretch.wave].issues;
    for (int i = stretch.begin; i < stretch.end; ++i) {
      const traces::Issue& issue = model[i];
      GapComparison& sum = sums[issue.instruction];
      sum.executions += 1;
      sum.measured += static_cast<double>(real[i].issue - real[i - 1].issue);
      sum.simulated += static_cast<double>(issue.issue - model[i - 1].issue);
      causes[issue.instruction][issue.idle] +=
          static_cast<double>(issue.attempt - model[i - 1].issue - traces::kSlot);
      causes[issue.instruction][issue.stall] += static_cast<double>(issue.issue - issue.attempt);
    }
  }

  GapComparisons gaps;
  for (int i = 0; i < std::ssize(sums); ++i) {
    const GapComparison& sum = sums[i];
    if (sum.executions == 0) continue;
    gaps.instructions.push_back(
        {.instruction = i,
         .executions = sum.executions / static_cast<double>(count),
         .measured = sum.measured / sum.executions,
         .simulated = sum.simulated / sum.executions,
         .cause = causes[i].worst(),
         .depends_on_memory = waits_on_memory(instructions[i]) || instructions[i].has(isa::Trait::barrier)});
  }
  std::ranges::stable_sort(gaps.instructions, {}, [](const GapComparison& gap) {
    return std::pair(gap.depends_on_memory, -std::abs(gap.difference()));
  });
  double differences = 0;
  for (const GapComparison& gap : gaps.instructions)
    differences += gap.depends_on_memory ? 0 : std::abs(gap.difference());
  gaps.misplaced = differences / std::max(measured_core_cycles(gaps), 1.0);
  return gaps;
}

double total_cycles(const Run& run) {
  Cycle cycles = 0;
  for (const traces::WaveRun& wave : run.waves) cycles += wave.end - wave.begin;
  return static_cast<double>(cycles);
}

LoopComparison compare_loop(const Run& measured, const Run& simulated, const MemoryStalls& stalls,
                            std::span<const Stretch> iterations) {
  std::vector<Stretch> stall_free, waiting;
  Cycle cycles = 0;
  for (const Stretch& iteration : iterations) {
    (stalls.disturb(iteration) ? waiting : stall_free).push_back(iteration);
    cycles += cycles_of(measured, iteration);
  }
  LoopComparison loop = {.share = static_cast<double>(cycles) / std::max(total_cycles(measured), 1.0),
                         .iterations = static_cast<int>(iterations.size()),
                         .stall_free_iterations = static_cast<int>(stall_free.size()),
                         .simulated_cycles = *median_cycles(simulated, iterations),
                         .measured_cycles = *median_cycles(measured, iterations),
                         .stall_free_cycles = median_cycles(measured, stall_free),
                         .waiting_cycles = median_cycles(measured, waiting),
                         .gaps = compare_gaps(measured, simulated, iterations, iterations.size())};
  if (loop.stall_free_iterations >= kFewestStallFreeIterations && *loop.stall_free_cycles > 0) {
    loop.error = loop.simulated_cycles / *loop.stall_free_cycles - 1;
  }
  return loop;
}

}  // namespace

TraceComparison compare_trace(const Run& measured, const models::Device& device,
                              std::optional<isa::Dim3> workgroup) {
  TraceComparison result = {.device = device.name(), .simulated = sim::replay(measured, device, workgroup)};
  const std::size_t waves = measured.waves.size();
  result.measured_wave_cycles = total_cycles(measured) / static_cast<double>(waves);
  result.simulated_wave_cycles = total_cycles(result.simulated) / static_cast<double>(waves);

  const isa::ControlFlow flow = isa::control_flow(*measured.program);
  const auto stretches = find_stretches(measured, flow);
  const MemoryStalls stalls(measured);
  for (int index = 0; index < std::ssize(flow.loops); ++index) {
    if (stretches[index].empty()) continue;
    LoopComparison& loop =
        result.loops.emplace_back(compare_loop(measured, result.simulated, stalls, stretches[index]));
    loop.number = index + 1;
    loop.header = flow.loops[index].header;
  }
  std::ranges::stable_sort(result.loops, std::greater(), &LoopComparison::share);
  result.outside_loops = compare_gaps(measured, result.simulated, stretches.back(), waves);
  return result;
}

TraceComparison compare_trace(const InputRequest& request) {
  const traces::ThreadTrace trace = traces::read_thread_trace(request.path, named_target(request.overrides));
  const models::Device device = device_for(trace.run.program->target, request.overrides);
  TraceComparison result =
      at_place(request.path.string(), [&] { return compare_trace(trace.run, device, request.workgroup); });
  std::vector<std::string>& assumptions = result.simulated.assumptions;
  if (!trace.run.measured)
    assumptions.emplace_back("This trace was itself simulated, not measured on a GPU.");
  if (!request.overrides.device) {
    assumptions.push_back(fmt::format(
        "A trace does not name its GPU, so it is taken for {}; --device names another.", device.name()));
  }
  return result;
}

std::vector<double> trace_residuals(const TraceComparison& comparison) {
  const bool has_loop = !comparison.loops.empty();
  GapComparisons gaps = comparison.main_gaps();
  std::ranges::sort(gaps.instructions, {}, &GapComparison::instruction);
  std::vector<double> residuals;
  if (has_loop && comparison.loops.front().error) residuals.push_back(*comparison.loops.front().error);
  const double cycles = std::max(measured_core_cycles(gaps), 1.0);
  for (const GapComparison& gap : gaps.instructions) {
    if (!gap.depends_on_memory) residuals.push_back(gap.difference() / cycles);
  }
  return residuals;
}

}  // namespace wavesim::workflows
