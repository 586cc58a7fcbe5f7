#include "workflows/check.h"

#include <algorithm>

#include "kernels/hip/compile.h"
#include "sim/check/code.h"
#include "sim/check/equivalence.h"
#include "sim/check/execution.h"
#include "sim/check/tight_waits.h"
#include "sim/exec/endless_loop.h"
#include "support/error.h"
#include "support/parallel.h"
#include "workflows/commands/tensile_numbers.h"
#include "workflows/emit.h"
#include "workflows/input/code_input.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {
namespace {

/// A matrix with a longer leading dimension or batch stride leaves gaps in its buffer, as does a memset's
/// offset.
sim::ExecutionCheckOptions execution_options(const Input& input) {
  sim::ExecutionCheckOptions options{.device = &input.device};
  if (input.problem() == nullptr) return options;
  const std::optional<std::int64_t> bytes = kernels::result_bytes(*input.problem());
  for (const isa::Buffer& buffer : input.job.buffers) {
    if (bytes && buffer.role == isa::Buffer::Role::output) options.result_bytes[buffer.name] = *bytes;
  }
  return options;
}

/// A race or a stray access may come from a wrong guess at the workgroup's shape. If another plausible shape
/// has neither, they are listed as unchecked and not as findings.
void doubt_guessed_workgroup(const Input& input, const UnlaunchedCode& code, sim::Verdict& verdict) {
  using Kind = sim::Finding::Kind;
  const auto by_address = [](const sim::Finding& found) {
    return found.kind() == Kind::race || found.kind() == Kind::bounds ||
           found.cause == sim::FindingCause::unwritten_lds;
  };
  const auto doubtful = std::ranges::find_if(verdict.findings, by_address);
  if (doubtful == verdict.findings.end()) return;
  const bool only_races = std::ranges::all_of(verdict.findings, [&](const sim::Finding& found) {
    return found.kind() == Kind::race || !by_address(found);
  });
  isa::Job job = input.job;
  for (const isa::Dim3& shape : code.other_workgroups) {
    job.launches.front().workgroup = shape;
    if (job.launches.front().waves() == 1 && only_races) continue;  // A lone wave races with nobody.
    if (std::ranges::any_of(sim::check_execution(job).findings, by_address)) continue;
    verdict.unchecked.push_back(
        fmt::format("LDS accesses, without --workgroup-size: they are right for {}, but for {}: {}.",
                    shape_text(shape), shape_text(input.job.launches.front().workgroup), doubtful->message));
    std::erase_if(verdict.findings, by_address);
    return;
  }
}

sim::Verdict check_all_launches(const Input& input) {
  const isa::Job& job = input.job;
  sim::Verdict verdict;
  for (int launch = 0; launch < std::ssize(job.launches); ++launch) {
    verdict.add(sim::check_code(*job.launches[launch].program, launch));
  }
  if (input.traced() != nullptr) return verdict;  // A trace has no addresses with which to run.
  try {
    sim::Verdict of_running = sim::check_execution(job, execution_options(input));
    if (const UnlaunchedCode* code = input.unlaunched()) doubt_guessed_workgroup(input, *code, of_running);
    verdict.add(of_running);
  } catch (const sim::EndlessLoop& loop) {
    verdict.findings.push_back({.cause = sim::FindingCause::deadlock,
                                .launch = loop.launch,
                                .instructions = {loop.header},
                                .message = loop.cause});
    if (job.launches.size() > 1)
      verdict.unchecked.push_back(
          fmt::format("LDS and memory accesses, since launch {} does not end.", loop.launch));
  } catch (const InputError& error) {
    if (verdict.findings.empty()) throw;
    // A fault that was already found may be why the kernel cannot run.
    verdict.unchecked.push_back(fmt::format("LDS and memory accesses: {}.", error.what()));
  }
  return verdict;
}

Numerics check_numbers(const GeneratedKernel& kernel, sim::Verdict& verdict) {
  const auto report = [&](std::string message) {
    verdict.findings.push_back({.cause = sim::FindingCause::wrong_values, .message = std::move(message)});
  };
  const kernels::Problem& problem = kernel.problem();
  Numerics numerics{.problem = kernels::describe(problem)};
  isa::Job job = kernel.built.job;
  try {
    job = compiled(kernel.built).job;
    numerics.compiled = true;
  } catch (const ToolError& error) {
    verdict.unchecked.push_back(
        fmt::format("The compiled code, so the numbers are those of the simulated code: {}.", error.what()));
  } catch (const kernels::hip::Mismatch& error) {
    report(error.what());
  }
  try {
    const kernels::Comparison& comparison = numerics.comparison =
        run_with_numbers(job, problem, kernel.config.device.target());
    if (!comparison.ok())
      report(fmt::format("{} of {} outputs are wrong: {}", comparison.wrong, comparison.compared,
                         comparison.first_wrong));
  } catch (const InputError& error) {
    report(fmt::format("the run with numbers stopped: {}", error.what()));
  }
  return numerics;
}

/// The waits that stall most, of the main loop if there is one.
std::vector<int> costliest_waits(const Simulation& simulation) {
  constexpr std::size_t kMost = 6;
  const traces::Profile& profile = simulation.profile;
  std::vector<int> waits;
  for (const traces::InstructionCost& cost : profile.instructions) {
    const bool counted = !profile.loop || std::ranges::count(profile.loop->steps, cost.instruction,
                                                             &traces::ListedInstruction::instruction) > 0;
    const bool stalls = simulation.run.program->instructions[cost.instruction].has(isa::Trait::wait) &&
                        cost.cycles.stalled() > 0;
    if (counted && stalls && waits.size() < kMost) waits.push_back(cost.instruction);
  }
  return waits;
}

double cycles_of(const Simulation& simulation) {
  return simulation.profile.loop ? simulation.profile.loop->cycles_per_iteration : simulation.cycles;
}

isa::Job with_program(isa::Job job, isa::Program program) {
  job.launches.front().program = std::make_shared<const isa::Program>(std::move(program));
  return job;
}

/// Loosens the costliest waits one after the other, and keeps those changes that save time.
std::vector<TightWait> advise_on_waits(Input input) {
  if (input.job.launches.size() > 1) fail("that advice is for one launch; check it in a config of its own");
  constexpr std::int64_t kMostWorkgroupsWithFlags = 1024;
  const isa::Launch& launch = input.job.launches.at(0);
  if (isa::volume(launch.grid) > kMostWorkgroupsWithFlags && sim::reads_flags(*sim::prepare(launch.program)))
    fail("a large launch with flags would have to be simulated whole; check a smaller grid");
  const auto keeps_lds_order = [&](const isa::Program& program) {
    if (input.launched()) return false;  // Running a whole grid for each count would take too long.
    const sim::Verdict verdict = sim::check_execution(with_program(input.job, program));
    return verdict.findings.empty() && verdict.notes.empty() && !verdict.misses_lds;
  };
  const Simulation original = simulate(input);
  double cycles = cycles_of(original);
  std::vector<TightWait> advice;
  for (const int index : costliest_waits(original)) {
    isa::Program program = *input.job.launches.front().program;
    const isa::WaitCounts loosest = sim::loosest_counts(program, index, keeps_lds_order);
    isa::Operand& counts = program.instructions[index].operand[0];
    if (loosest == isa::WaitCounts::decode(counts.value)) continue;
    counts = loosest.encode();
    Input changed = input;
    changed.job = with_program(input.job, std::move(program));
    const double saved = cycles - cycles_of(simulate(changed));
    if (saved < 1) continue;
    advice.push_back({.instruction = index,
                      .loosest = loosest,
                      .cycles = saved,
                      .per_iteration = original.profile.loop.has_value()});
    cycles -= saved;
    input = std::move(changed);
  }
  return advice;
}

std::string nothing_to_compare(const Input& input, const sim::Equivalence& equivalence) {
  if (equivalence.sampled) return "the workgroups that ran write nothing in common; use a smaller launch";
  return input.launched() ? "neither kernel writes to a buffer; check the launch's arguments"
                          : "neither kernel changes a register or memory; give a config with a launch";
}

GeneratedKernel on_reduced_problem(const GeneratedKernel& kernel) {
  Config config = pinned(kernel.config, kernel.built);
  config.schedule = kernel.config.schedule;
  config.problem = kernel.built.recipe.choice.reduced;
  Build built = reuse(kernel.built, recipe_of(config));
  return {std::move(config), std::move(built)};
}

Input with_kernel(Input input, GeneratedKernel kernel) {
  input.job = kernel.built.job;
  input.source = std::move(kernel);
  return input;
}

Check check_generated(const Input& input, const GeneratedKernel& kernel) {
  const GeneratedKernel small = on_reduced_problem(kernel);
  Check result{.input = with_kernel(input, small)};
  Numerics numerics;
  sim::Verdict of_numbers;
  parallel_for(2, [&](std::size_t part) {
    if (part == 0) numerics = check_numbers(small, of_numbers);
    if (part == 1) result.verdict = check_all_launches(result.input);
  });
  result.verdict.add(of_numbers);
  numerics.reduced = small.problem() != kernel.problem();
  result.numerics = std::move(numerics);
  return result;
}

}  // namespace

Input reduced(const Input& input) {
  const GeneratedKernel* kernel = input.generated();
  return kernel != nullptr ? with_kernel(input, on_reduced_problem(*kernel)) : input;
}

kernels::Comparison run_with_numbers(const isa::Job& job, const kernels::Problem& problem, isa::Target target,
                                     const sim::NumericOptions& options) {
  kernels::Contents contents = kernels::seeded_contents(problem, job.buffers, target);
  std::vector<std::span<std::uint8_t>> memory;
  for (const isa::Buffer& buffer : job.buffers) memory.emplace_back(contents.at(buffer.name));
  sim::run_job(job, memory, options);
  return kernels::compare_with_reference(problem, contents, target);
}

sim::Verdict check_job(const Input& input) { return check_all_launches(reduced(input)); }

Check check(const Input& input) {
  if (const GeneratedKernel* kernel = input.generated()) return check_generated(input, *kernel);
  Check result{.input = input, .verdict = check_all_launches(input)};
  if (input.traced() != nullptr) {
    result.input.assumptions
        .clear();  // They are about the device, and these rules depend only on the target.
    result.verdict.unchecked.emplace_back("LDS and memory accesses, which need the kernel's own file.");
    return result;
  }
  result.numerics = tensile::check_numbers(input, result.verdict);
  if (!result.verdict.findings.empty()) return result;
  try {
    if (result.verdict.misses_flags) fail("a simulation would not follow all of its flags");
    result.advice = advise_on_waits(input);
  } catch (const InputError& error) {
    result.verdict.unchecked.push_back(
        fmt::format("Whether any wait is tighter than needed: {}.", error.what()));
  }
  return result;
}

Check check_against(const Input& input, const Input& old) {
  if (old.device.target() != input.device.target() || old.source.index() != input.source.index()) {
    fail("--against needs two inputs of one kind for one target, such as two assembly files or two configs");
  }
  if (input.traced() != nullptr) fail("--against needs the kernels' own files; a thread trace has no values");
  const GeneratedKernel* kernel = input.generated();
  const GeneratedKernel* old_kernel = old.generated();
  const bool generated = kernel != nullptr && old_kernel != nullptr;
  if (generated && old_kernel->problem() != kernel->problem())
    fail("--against needs two configs with the same problem");
  Check result = check(input);
  const auto found = [&](sim::Finding::Kind kind) {
    return std::ranges::count(result.verdict.findings, kind, &sim::Finding::kind) > 0;
  };
  if (found(sim::Finding::Kind::deadlock)) {
    result.verdict.unchecked.emplace_back("The values and cycles of a kernel that does not end.");
    return result;
  }
  if (input.own_launch() != nullptr && found(sim::Finding::Kind::bounds)) {
    result.verdict.unchecked.emplace_back("The values and cycles of a launch that leaves its buffers.");
    return result;
  }
  isa::Job old_job = old.job;
  if (generated) {
    Config config = pinned(old_kernel->config, old_kernel->built);
    config.problem = kernel->built.recipe.choice.reduced;
    old_job = build(config).job;
  }
  const sim::Equivalence equivalence =
      sim::check_equivalence(old_job, result.input.job, {.zeroed_is_workspace = generated});
  if (equivalence.values == 0 && !equivalence.difference) {
    const std::string cause = nothing_to_compare(input, equivalence);
    if (result.verdict.findings.empty()) fail("--against has no value to compare: {}", cause);
    result.verdict.unchecked.push_back(fmt::format("The values: {}.", cause));
    return result;
  }
  std::ranges::copy(equivalence.unchecked, std::back_inserter(result.verdict.unchecked));
  if (equivalence.difference)
    result.verdict.findings.push_back(
        {.cause = sim::FindingCause::wrong_values, .message = *equivalence.difference});
  std::ranges::copy(equivalence.assumptions, std::back_inserter(result.input.assumptions));

  const Simulation before = simulate(old), after = simulate(input);
  const bool looping = !input.launched() && before.profile.loop && after.profile.loop;
  result.change = {.values = equivalence.values,
                   .same = !equivalence.difference,
                   .complete = !equivalence.sampled && equivalence.unchecked.empty(),
                   .old_cycles = looping ? cycles_of(before) : before.cycles,
                   .new_cycles = looping ? cycles_of(after) : after.cycles,
                   .per_iteration = looping};
  return result;
}

}  // namespace wavesim::workflows
