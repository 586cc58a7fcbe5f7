// Tells how blind `check` is on other people's kernels.
//
//     check_mutants CONFIG...
//
// Each config has one launch. Every wait and barrier that its first workgroup runs is removed in turn. A
// mutant is wrong if that workgroup stores other values when loads land as late as allowed, in either order
// of the waves. It is flagged if `check` reports more on the code alone, without the launch.

#include <fmt/core.h>

#include <mutex>

#include "isa/text/text.h"
#include "sim/check/code.h"
#include "sim/check/execution.h"
#include "sim/exec/group_run.h"
#include "support/error.h"
#include "support/parallel.h"
#include "tests/workflows/check/mutations.h"
#include "workflows/input/input.h"

namespace wavesim {
namespace {

class Coverage final : public sim::Observer {
 public:
  explicit Coverage(std::vector<char>& ran) : ran_(ran) {}

  void issue(const sim::Wave&, int instruction) override { ran_[instruction] = 1; }

 private:
  std::vector<char>& ran_;
};

using Stores = std::vector<std::pair<std::uint64_t, std::uint32_t>>;

Stores stores_of(const isa::Launch& launch, const sim::NumericOptions& options, std::vector<char>& ran) {
  const sim::LaunchContext context(
      launch, std::make_shared<const sim::Executable>(launch.program, sim::Purpose::numbers), {});
  sim::SparseMemory memory(1);
  ran.resize(launch.program->instructions.size());
  try {
    sim::GroupRun(context, 0, memory, options, std::make_unique<Coverage>(ran)).run_alone();
  } catch (const InputError&) {
    return {};
  }
  Stores stores;
  for (const std::uint64_t address : memory.written()) {
    sim::Datum datum{};
    memory.peek(address, 4, datum);
    stores.emplace_back(address, datum.dwords[0]);
  }
  return stores;
}

bool goes_wrong(const isa::Launch& launch, const Stores& right) {
  std::vector<char> ran;
  return stores_of(launch, {.late_loads = true}, ran) != right ||
         stores_of(launch, {.late_loads = true, .reverse_waves = true}, ran) != right;
}

sim::Verdict check_running(isa::Launch launch) {
  launch.arguments.clear();
  return sim::check_execution({.launches = {launch}});
}

struct Tally {
  int mutants = 0, findings = 0;
  int wrong_with_note = 0, wrong_and_missed = 0;  ///< Those with a finding are not run.
};

void mutate(const std::string& config, Tally& tally) {
  const isa::Launch launch = workflows::load_input({.path = config}).job.launches.at(0);
  std::vector<char> ran;
  const Stores right = stores_of(launch, {}, ran);
  sim::Verdict original = sim::check_code(*launch.program);
  original.add(check_running(launch));
  if (right.empty() || !original.findings.empty() || goes_wrong(launch, right)) {
    fmt::print("{}: left out, since it has findings or goes wrong as it is\n", config);
    return;
  }
  std::vector<tests::Mutation> mutations = tests::removed_waits_and_barriers(*launch.program);
  std::erase_if(mutations, [&](const tests::Mutation& mutation) { return ran[mutation.index] == 0; });
  std::mutex mutex;
  parallel_for(mutations.size(), [&](std::size_t i) {
    isa::Launch mutant = launch;
    mutant.program = std::make_shared<isa::Program>(tests::mutated(*launch.program, mutations[i]));
    sim::Verdict verdict = sim::check_code(*mutant.program);
    if (verdict.findings.empty()) verdict.add(check_running(mutant));
    const bool wrong = verdict.findings.empty() && goes_wrong(mutant, right);
    const bool noted = verdict.notes.size() > original.notes.size();
    const std::scoped_lock lock(mutex);
    ++tally.mutants;
    tally.findings += verdict.findings.empty() ? 0 : 1;
    if (!wrong) return;
    ++(noted ? tally.wrong_with_note : tally.wrong_and_missed);
    const isa::Instruction& victim = launch.program->instructions[mutations[i].index];
    fmt::print("{}: {} without {} at {:#x}\n", config, noted ? "only a note" : "nothing",
               isa::to_text(victim, launch.program->target), victim.address);
  });
}

}  // namespace
}  // namespace wavesim

int main(int argc, char** argv) {
  wavesim::Tally tally;
  for (int i = 1; i < argc; ++i) wavesim::mutate(argv[i], tally);
  fmt::print(
      "{} mutants, {} with a finding; of the rest, {} go wrong with only a note, and {} with nothing\n",
      tally.mutants, tally.findings, tally.wrong_with_note, tally.wrong_and_missed);
  return tally.wrong_and_missed == 0 ? 0 : 1;
}
