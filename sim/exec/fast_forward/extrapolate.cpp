#include "sim/exec/fast_forward/extrapolate.h"

#include <algorithm>
#include <string_view>

#include "sim/exec/fast_forward/fast_forward.h"
#include "sim/exec/fast_forward/snapshot.h"
#include "sim/exec/semantics/bit_functions.h"

namespace wavesim::sim {
namespace {

/// The period is two iterations, since double buffering toggles addresses.
constexpr int kPeriod = 2;
constexpr int kUsualSamples = 30;
constexpr i64 kMostIterations = i64{1} << 31;

enum class Rule : std::uint8_t {
  nonlinear,
  linear,
  product,     ///< linear while its second source stays the same
  comparison,  ///< linear while its sources keep their order
};

Rule rule_of(const isa::Instruction& instruction) {
  using enum isa::Arithmetic;
  if (instruction.encoding == isa::Encoding::sdwa || instruction.has(isa::Flag::clamp))
    return Rule::nonlinear;
  switch (instruction.opcode->arithmetic) {
    case move:
    case select:
    case add:
    case subtract:
    case other_sum:
      return Rule::linear;
    case shift_add:
      return instruction.operand[2].is_reg() ? Rule::nonlinear : Rule::linear;
    case multiply:
    case shift_left:
      return Rule::product;
    case min_or_max:
    case compare_equal:
    case compare_unequal:
    case compare_order:
      // A sample holds only the low dword of each source.
      return instruction.opcode->source_type == isa::SourceType::any64 ? Rule::nonlinear : Rule::comparison;
    default:
      return Rule::nonlinear;
  }
}

/// One execution of a step.
struct Sample {
  const Step* step = nullptr;
  u64 inputs = 0;      ///< a hash
  bool known = false;  ///< whether any result is known
  // For a scalar instruction, these are its last two operands before it runs, and its first afterwards.
  i32 a = 0, b = 0, result = 0;
};

u64 hash_of_ranges(const Registers& registers, const isa::RegList& list) {
  u64 hash = 0;
  for (const isa::RegRange range : list) {
    for (isa::Reg reg = range.first; reg - range.first < range.count; ++reg)
      hash = std::rotl(hash, 29) * 3 + hash_of(registers, {&reg, 1});
  }
  return hash;
}

Sample run_and_sample(Wave& wave, const Step& step) {
  const Registers& registers = wave.registers;
  const isa::RegisterUse use = isa::register_use(*step.instruction);
  const int count = step.instruction->unit() == isa::Unit::salu ? step.instruction->operand_count : 0;
  const auto operand = [&](int i) {
    return i >= 0 && i < count ? static_cast<i32>(registers.scalar(step.operand(i)).bits) : 0;
  };
  Sample sample = {&step, hash_of_ranges(registers, use.reads), false, operand(count - 2),
                   operand(count - 1)};
  step.run(wave, step);
  sample.result = operand(0);
  for (const isa::RegRange range : use.writes) {
    for (int reg = range.first; reg < range.end(); ++reg) {
      sample.known |= reg < isa::kFirstVgpr ? registers.scalar(reg).known : registers.known(reg) != 0;
    }
  }
  return sample;
}

/// For how many more periods a value that went from `before` to `after` keeps its sign, and stays 32 bits
/// wide.
i64 periods_of_same_sign(i64 before, i64 after) {
  const i64 slope = after - before;
  if (slope == 0) return kMostIterations;
  if (before == 0 || after == 0 || (before < 0) != (after < 0)) return 0;
  const i64 room = (after < 0) == (slope < 0) ? (i64{1} << 31) - std::abs(after) : std::abs(after);
  return std::max<i64>(room - 1, 0) / std::abs(slope);
}

i64 periods_alike(const Sample& before, const Sample& after) {
  if (before.step != after.step || before.known != after.known) return 0;
  if (!after.known || before.inputs == after.inputs) return kMostIterations;
  const Rule rule = rule_of(*after.step->instruction);
  if (rule == Rule::nonlinear || (rule == Rule::product && before.b != after.b)) return 0;
  i64 periods = std::min({periods_of_same_sign(before.a, after.a), periods_of_same_sign(before.b, after.b),
                          periods_of_same_sign(before.result, after.result)});
  if (rule == Rule::comparison) {
    const auto second = [&](const Sample& sample) -> i64 {
      const isa::Opcode& opcode = *sample.step->instruction->opcode;
      if (opcode.format != isa::Format::sopk) return sample.b;
      return opcode.has(isa::Trait::signed_immediate) ? i64{static_cast<i16>(sample.b)}
                                                      : i64{static_cast<u16>(sample.b)};
    };
    periods = std::min(periods, periods_of_same_sign(before.a - second(before), after.a - second(after)));
  }
  return periods;
}

}  // namespace

std::int64_t extrapolate_iterations(Wave& wave, const FastForwardCode& code, std::int64_t last_barrier,
                                    std::int64_t most) {
  const int loop = wave.executable.sites[wave.position.pc].heads;
  std::vector<Snapshot> states;
  states.reserve(2);
  std::array<std::vector<Sample>, 2> samples;
  i64 barriers = 0;
  for (std::vector<Sample>& period : samples) {
    states.emplace_back(wave, code.written[loop]);
    period.reserve(kUsualSamples);
    barriers = wave.position.barriers;
    for (int iteration = 0; iteration < kPeriod; ++iteration) {
      const bool came_round = run_iteration(
          wave, code,
          [&](std::span<const Step> steps) {
            for (const Step& step : steps) period.push_back(run_and_sample(wave, step));
          },
          [] { return false; });
      if (!came_round) return 0;
    }
  }
  barriers = wave.position.barriers - barriers;
  if (samples[0].size() != samples[1].size() || wave.position.barriers > last_barrier) return 0;

  i64& iterations = wave.position.iterations[loop];
  i64 periods = kMostIterations;
  for (std::size_t i = 0; i < samples[0].size(); ++i)
    periods = std::min(periods, periods_alike(samples[0][i], samples[1][i]));
  // An unknown exit is taken by the count of iterations, at the latest in the iteration after the chosen
  // ones.
  const i64 chosen = wave.group.context.path.trip_count();
  if (wave.group.assumptions.made(Assumption::trip_count) && iterations <= chosen + 1)
    periods = std::min(periods, (chosen - iterations) / kPeriod);
  periods = std::min(periods - 1, most / kPeriod - std::ssize(samples));
  if (barriers > 0) periods = std::min(periods, (last_barrier - wave.position.barriers) / barriers);
  if (periods < 0 || !states[1].extrapolate(states[0], wave, static_cast<u32>(periods))) return 0;
  iterations += kPeriod * periods;
  wave.position.barriers += barriers * periods;
  if (iterations > kMostIterations) wave.give_up();
  return kPeriod * (periods + std::ssize(samples));
}

}  // namespace wavesim::sim
