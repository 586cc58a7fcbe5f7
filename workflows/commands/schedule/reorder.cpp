#include "workflows/commands/schedule/reorder.h"

#include <algorithm>
#include <set>

#include "isa/loader/load.h"
#include "isa/text/text.h"
#include "scheduler/own_loop.h"
#include "sim/check/code.h"
#include "sim/check/equivalence.h"
#include "sim/check/execution.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "workflows/commands/schedule/assembly_text.h"
#include "workflows/commands/schedule/loop_cost_model.h"

namespace wavesim::workflows {

namespace {

using scheduler::Order;
using scheduler::OwnLoop;

/// A smaller gain than this is noise: the loop's place in the code or its trip count changes as much.
constexpr double kLeastGain = 0.002;
constexpr std::size_t kMostAssembled = 6;
constexpr int kExecutedIterations = 6;
constexpr double kUsualShare =
    0.5;  ///< An instruction that runs in a smaller share of the iterations is on a side path.

const isa::Launch& launch_of(const Input& input) { return input.job.launches.front(); }

std::vector<std::string> listing(const Simulation& simulation) {
  const isa::Program& program = *simulation.run.program;
  std::vector<std::string> lines;
  for (const traces::ListedInstruction& step : simulation.profile.loop->steps) {
    lines.push_back(isa::to_text(program.instructions[step.instruction], program.target));
  }
  return lines;
}

/// What a steady iteration runs, leaving out side paths that most iterations skip.
std::vector<OwnLoop::Visit> path_of(const Simulation& simulation, const AssemblyText& text) {
  std::vector<OwnLoop::Visit> path;
  for (const traces::ListedInstruction& step : simulation.profile.loop->steps) {
    if (step.executions < kUsualShare) continue;
    path.push_back({step.instruction, text.follows_directive(step.instruction), step.lds_access >= 0});
  }
  return path;
}

/// The sum of the loop's cycles with every load served by the L2 and by the HBM, since a kernel without a
/// launch does not say which serves them.
double bracketed_cycles(const Simulation& simulation) {
  const auto bracket = simulation.bracket();
  return bracket ? bracket->l2 + bracket->hbm : 2 * simulation.profile.loop->cycles_per_iteration;
}

bool is_faster(const Simulation& candidate, const Simulation& best) {
  return candidate.profile.loop &&
         candidate.profile.loop->cycles_per_iteration <
             best.profile.loop->cycles_per_iteration * (1 - kLeastGain) &&
         bracketed_cycles(candidate) < bracketed_cycles(best);
}

class Reorderer {
 public:
  Reorderer(const InputRequest& request, const SimulateOptions& options, std::string text,
            Simulation original)
      : request_(request),
        options_(options),
        text_(std::move(text)),
        original_(std::move(original)),
        lines_(text_, program()),
        loop_(program(), path_of(original_, lines_), lines_.alignment_fill()) {}

  Reordering run() const {
    const scheduler::SearchResult searched = search();
    const LoopTiming before = loop_timing("original", original_.profile);
    Reordering result{.title = title_of(original_.input),
                      .device = original_.input.device.name(),
                      .text = text_,
                      .gain = {{before}, before, searched.evaluations},
                      .before = listing(original_),
                      .kept_nops = lines_of_kept_nops(),
                      .assumptions = original_.assumptions};
    const auto [first, last] =
        std::ranges::minmax(original_.profile.loop->steps, {}, &traces::ListedInstruction::instruction);
    result.first_line = program().origins[first.instruction].line;
    result.last_line = program().origins[last.instruction].line;

    for (Candidate& candidate : faster_candidates(searched.finalists)) {
      const sim::Verdict verdict = check(candidate.simulation.input);
      result.refusal = objection(candidate.simulation.input, verdict);
      if (!result.refusal.empty()) continue;
      result.text = std::move(candidate.text);
      result.improved = true;
      result.unchecked = verdict.unchecked;
      result.gain.found = loop_timing("reordered", candidate.simulation.profile);
      result.after = listing(candidate.simulation);
      break;
    }
    return result;
  }

 private:
  struct Candidate {
    std::string text;
    Simulation simulation;
  };

  /// Each candidate takes a run of the assembler, so only the first few orders are tried. The fastest comes
  /// first.
  std::vector<Candidate> faster_candidates(std::span<const Order> orders) const {
    std::vector<std::optional<Candidate>> tried(std::min(orders.size(), kMostAssembled));
    parallel_for(tried.size(), [&](std::size_t i) {
      std::string text = lines_.edited(loop_.edits(orders[i]));
      Simulation simulation = simulate(reloaded(text), options_);
      if (is_faster(simulation, original_)) tried[i] = {std::move(text), std::move(simulation)};
    });
    std::vector<Candidate> faster;
    for (std::optional<Candidate>& candidate : tried) {
      if (candidate) faster.push_back(std::move(*candidate));
    }
    std::ranges::stable_sort(
        faster, {}, [](const Candidate& c) { return c.simulation.profile.loop->cycles_per_iteration; });
    return faster;
  }

  const isa::Program& program() const { return *launch_of(original_.input).program; }

  std::vector<int> lines_of_kept_nops() const {
    std::set<int> lines;
    for (const int nop : loop_.kept_nops().instructions()) lines.insert(program().origins[nop].line);
    return {lines.begin(), lines.end()};
  }

  /// A few iterations of the loop that is being reordered.
  sim::PathChoice path() const {
    const std::vector<isa::Loop> loops = isa::control_flow(program()).loops;
    const auto loop = std::ranges::find(loops, original_.profile.loop->header, &isa::Loop::header);
    return {static_cast<int>(loop - loops.begin()), kExecutedIterations};
  }

  scheduler::SearchResult search() const {
    const isa::Launch& launch = launch_of(original_.input);
    const models::Device& device = original_.input.device;
    sim::ExecutedCosts costs(launch.waves());
    costs.record(sim::Dispatch(launch, {}, {.path = path(), .streamed_iterations = kExecutedIterations}),
                 [&](int instruction) {
                   const auto step = loop_.step_of(instruction);
                   return step ? operation_number(*step) : -1;
                 });
    const LoopCostModel cost_model(
        device, [&](const Order& order) { return loop_.steady_passes(order, device.core().fetch); },
        std::move(costs), options_.groups_per_cu, 1);
    const Order start = loop_.original_order();
    const scheduler::PolicyInput input{
        .graph = loop_.graph(), .device = device, .waves = launch.waves(), .only_reorders = true};
    return scheduler::search(input, {start}, cost_model, cost_model.budget({}, start, request_.progress));
  }

  /// The edited text as the assembler reads it, in the original's launch.
  Input reloaded(const std::string& text) const {
    Input input = original_.input;
    input.job.launches.front().program = std::make_shared<const isa::Program>(
        isa::load_assembly(text, request_.path, {program().target, request_.kernel}));
    return input;
  }

  /// A fault that the original does not have, or a result that differs; empty if there is neither.
  std::string objection(const Input& changed, const sim::Verdict& verdict) const {
    const sim::Verdict known = check(original_.input);
    const auto with_notes = [](const sim::Verdict& of) {
      std::vector<sim::Finding> all = of.findings;
      all.insert(all.end(), of.notes.begin(), of.notes.end());
      return all;
    };
    // A note must not be added, nor turn into a finding.
    for (const auto& [now, before] :
         {std::pair(verdict.findings, known.findings), {with_notes(verdict), with_notes(known)}}) {
      for (const sim::Finding& finding : now) {
        const auto of_its_kind = [&](const auto& all) {
          return std::ranges::count(all, finding.kind(), &sim::Finding::kind);
        };
        if (of_its_kind(now) > of_its_kind(before)) return finding.message;
      }
    }
    const std::optional<std::string> difference =
        sim::check_equivalence(original_.input.job, changed.job, {.path = path(), .whole_state = true})
            .difference;
    if (!difference || known.findings.empty()) return difference.value_or("");
    return *difference + "; `wavesim check` finds faults in the original, so mend those first";
  }

  sim::Verdict check(const Input& input) const {
    sim::Verdict verdict = sim::check_code(*launch_of(input).program);
    verdict.add(sim::check_execution(input.job, {.path = path()}));
    return verdict;
  }

  const InputRequest& request_;
  const SimulateOptions& options_;
  std::string text_;
  Simulation original_;
  AssemblyText lines_;
  OwnLoop loop_;
};

}  // namespace

Reordering reorder(const InputRequest& request, const SimulateOptions& options) {
  const std::string path = request.path.string();
  Simulation original = simulate(load_input(request), options);
  if (!original.profile.loop) fail("{}: has no loop to reorder", path);
  std::string text = read_file(request.path);
  if (text.find('\0') != std::string::npos ||
      original.run.program->origins[original.profile.loop->header].line == 0) {
    fail("{}: is not assembly, so it has no lines to move; compile it with -S and give that file", path);
  }
  return Reorderer(request, options, std::move(text), std::move(original)).run();
}

}  // namespace wavesim::workflows
