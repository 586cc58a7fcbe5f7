// Experiments on generated kernels. WAVESIM_TRIALS multiplies their size.
#include <gmock/gmock.h>

#include <mutex>
#include <nlohmann/json.hpp>
#include <random>

#include "isa/analysis/hazards.h"
#include "isa/text/text.h"
#include "support/parallel.h"
#include "tests/kernels/attention/runner.h"
#include "tests/kernels/random_gemm.h"
#include "tests/workflows/check/mutations.h"
#include "workflows/check.h"

namespace wavesim::workflows {
namespace {

using isa::Instruction;
using isa::Trait;

int trials(int usual) {
  const char* factor = std::getenv("WAVESIM_TRIALS");
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

/// Every fifth is attention.
Config random_config(int seed) {
  std::mt19937 random(seed);
  const auto below = [&](int n) { return static_cast<int>(random() % n); };
  const auto policy = static_cast<scheduler::Policy>(below(6));
  if (seed % 5 != 4) {
    const kernels::fixtures::GemmCase gemm = kernels::fixtures::RandomGemm(below)();
    return tests::config_of(gemm.device, gemm.problem, gemm.kernel, policy);
  }
  const Json problem = {{"op", "attention"},
                        {"batch", 1},
                        {"heads", 2},
                        {"kv_heads", 1 + below(2)},
                        {"seq_q", 1 + below(150)},
                        {"seq_kv", 150 + below(150)},
                        {"head_dim", std::array{64, 64, 128, 40}[below(4)]},
                        {"causal", below(2) == 1},
                        {"type", below(2) == 1 ? "f16" : "bf16"}};
  return read_config({{"device", tests::kDevices[below(4)]},
                      {"problem", problem},
                      {"schedule", {{"policy", name(policy)}}}});
}

/// The first `count` seeds' configs that are not refused.
std::vector<Input> random_inputs(int count, int& refused) {
  std::vector<Input> inputs;
  for (int seed = 0; std::ssize(inputs) < count; ++seed) {
    const Config config = random_config(seed);
    try {
      inputs.push_back(load_input(config));
    } catch (const InputError& error) {
      EXPECT_GT(std::string_view(error.what()).size(), 20);
      ++refused;
    }
  }
  return inputs;
}

TEST(Generated, EachConfigIsRefusedOrCompilesInOrderAndChecksClean) {
  int refused = 0;
  const std::vector<Input> inputs = random_inputs(trials(20), refused);
  parallel_for(inputs.size(), [&](std::size_t i) {
    SCOPED_TRACE(to_json(inputs[i].generated()->config).dump());
    const Check result = check(inputs[i]);
    for (const sim::Finding& finding : result.verdict.findings)
      ADD_FAILURE() << name(finding.kind()) << ": " << finding.message;
    for (const sim::Finding& note : result.verdict.notes) ADD_FAILURE() << note.message;
    EXPECT_TRUE(result.numerics.value().compiled);
    EXPECT_GT(result.numerics->comparison.compared, 0);
  });
  fmt::print("{} configs checked, {} refused\n", inputs.size(), refused);
}

/// By pairs in straight-line code, whose values tests/isa/rules_test.cpp holds against the published table.
bool breaks_a_hazard_rule(const isa::Program& program, int around) {
  constexpr int kReach = 20;
  const auto& code = program.instructions;
  for (int first = std::max(0, around - kReach); first < around; ++first) {
    int between = 0;
    for (int second = first + 1;
         second < std::ssize(code) && between < kReach && isa::falls_through(code[second - 1]); ++second) {
      if (between < isa::wait_states_between(code[first], code[second], program.target, isa::Margin::minimal))
        return true;
      between += code[second].has(Trait::nop) ? static_cast<int>(code[second].operand[0].value) + 1 : 1;
    }
  }
  return false;
}

bool computes_wrongly(const Input& input) {
  const auto wrong = [&](bool reverse_waves) {
    try {
      return !run_with_numbers(input.job, *input.problem(), input.device.target(),
                               {.late_loads = true, .reverse_waves = reverse_waves})
                  .ok();
    } catch (const InputError&) {
      return true;
    }
  };
  return wrong(false) || wrong(true);
}

TEST(Generated, EveryMutantThatGoesWrongIsFlagged) {
  struct Tally {
    int mutants = 0, wrong = 0, wrong_and_flagged = 0, flagged = 0, wrong_and_noted = 0;
  };
  std::map<std::string, Tally> tallies;
  std::mutex mutex;
  int refused = 0;
  for (const Input& input : random_inputs(trials(4), refused)) {
    Input original = reduced(input);
    original.source = OwnLaunch{*original.problem()};  // The job then stays as it is mutated.
    if (original.job.launches.empty()) continue;
    const isa::Program& program = *original.job.launches[0].program;
    std::vector<tests::Mutation> mutations = tests::removed_waits_and_barriers(program);
    std::ranges::copy(tests::loosened_waits_and_nops(program), std::back_inserter(mutations));
    parallel_for(mutations.size(), [&](std::size_t i) {
      const int index = mutations[i].index;
      const Instruction& victim = program.instructions[index];
      Input mutant = original;
      const auto& changed = mutant.job.launches[0].program =
          std::make_shared<isa::Program>(tests::mutated(program, mutations[i]));
      const bool wrong =
          victim.has(Trait::nop) ? breaks_a_hazard_rule(*changed, index) : computes_wrongly(mutant);
      const sim::Verdict verdict = check_job(mutant);
      const bool flagged = !verdict.findings.empty() || !verdict.notes.empty();
      EXPECT_TRUE(flagged || !wrong) << index << ": " << isa::to_text(victim, program.target) << " in "
                                     << to_json(input.generated()->config).dump();
      const std::scoped_lock lock(mutex);
      Tally& tally = tallies[victim.opcode->name];
      tally = {tally.mutants + 1, tally.wrong + wrong, tally.wrong_and_flagged + (wrong && flagged),
               tally.flagged + flagged, tally.wrong_and_noted + (wrong && verdict.findings.empty())};
    });
  }
  ASSERT_EQ(tallies.size(), 3);
  for (const auto& [opcode, tally] : tallies) {
    fmt::print("{}: {} mutants, {} wrong, {} of those flagged ({} only by a note), {} flagged in all\n",
               opcode, tally.mutants, tally.wrong, tally.wrong_and_flagged, tally.wrong_and_noted,
               tally.flagged);
    EXPECT_GT(tally.wrong, 0) << opcode;
  }
}

}  // namespace
}  // namespace wavesim::workflows
