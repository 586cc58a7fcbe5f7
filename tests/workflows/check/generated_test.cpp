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
    EXPECT_TRUE(result.numerics.value().compiled);
    EXPECT_GT(result.numerics->comparison.compared, 0);
  });
  fmt::print("{} configs checked, {} refused\n", inputs.size(), refused);
}

/// One instruction, weakened. Without a replacement it is removed.
struct Mutation {
  int index;
  std::optional<Instruction> replacement;
};

std::vector<Mutation> mutations_of(const isa::Program& program) {
  std::vector<Mutation> mutations;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const Instruction& instruction = program.instructions[i];
    const std::uint32_t value = instruction.operand[0].value;
    // An s_nop takes the place of a wait or barrier, so that no hazard gives the mutant away.
    if (instruction.has(Trait::wait) || instruction.has(Trait::barrier))
      mutations.push_back({i, Instruction("s_nop", {0})});
    if (instruction.has(Trait::nop))
      mutations.push_back({i, value == 0 ? std::nullopt : std::optional(Instruction("s_nop", {value - 1}))});
    for (const auto counter : {&isa::WaitCounts::vm, &isa::WaitCounts::lgkm}) {
      isa::WaitCounts counts = isa::WaitCounts::decode(value);
      if (instruction.has(Trait::wait) && ++(counts.*counter) < isa::WaitCounts().*counter)
        mutations.push_back({i, Instruction("s_waitcnt", {counts.encode()})});
    }
  }
  return mutations;
}

isa::Program mutated(isa::Program program, const Mutation& mutation) {
  auto& code = program.instructions;
  if (mutation.replacement) {
    code[mutation.index] = *mutation.replacement;
  } else {
    code.erase(code.begin() + mutation.index);
    program.origins.pop_back();
    for (Instruction& instruction : code) instruction.target -= instruction.target > mutation.index ? 1 : 0;
  }
  isa::lay_out(program);
  return program;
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
    int mutants = 0, wrong = 0, wrong_and_flagged = 0, flagged = 0;
  };
  std::map<std::string, Tally> tallies;
  std::mutex mutex;
  int refused = 0;
  for (const Input& input : random_inputs(trials(4), refused)) {
    Input original = reduced(input);
    original.source = OwnLaunch{*original.problem()};  // The job then stays as it is mutated.
    if (original.job.launches.empty()) continue;
    const isa::Program& program = *original.job.launches[0].program;
    const std::vector<Mutation> mutations = mutations_of(program);
    parallel_for(mutations.size(), [&](std::size_t i) {
      const int index = mutations[i].index;
      const Instruction& victim = program.instructions[index];
      Input mutant = original;
      const auto& changed = mutant.job.launches[0].program =
          std::make_shared<isa::Program>(mutated(program, mutations[i]));
      const bool wrong =
          victim.has(Trait::nop) ? breaks_a_hazard_rule(*changed, index) : computes_wrongly(mutant);
      const bool flagged = !check_job(mutant).findings.empty();
      EXPECT_TRUE(flagged || !wrong) << index << ": " << isa::to_text(victim, program.target) << " in "
                                     << to_json(input.generated()->config).dump();
      const std::scoped_lock lock(mutex);
      Tally& tally = tallies[victim.opcode->name];
      tally = {tally.mutants + 1, tally.wrong + wrong, tally.wrong_and_flagged + (wrong && flagged),
               tally.flagged + flagged};
    });
  }
  ASSERT_EQ(tallies.size(), 3);
  for (const auto& [opcode, tally] : tallies) {
    fmt::print("{}: {} mutants, {} wrong, {} of those flagged, {} flagged in all\n", opcode, tally.mutants,
               tally.wrong, tally.wrong_and_flagged, tally.flagged);
    EXPECT_GT(tally.wrong, 0) << opcode;
  }
}

}  // namespace
}  // namespace wavesim::workflows
