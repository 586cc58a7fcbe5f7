#include "sim/check/least_time.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "isa/analysis/control_flow.h"
#include "models/instruction_cost.h"

namespace wavesim::sim {

const models::Device& usual_device(isa::Target target) {
  static std::array<std::once_flag, isa::kTargets.size()> loaded;
  static std::array<std::optional<models::Device>, isa::kTargets.size()> devices;
  std::optional<models::Device>& device = devices[static_cast<int>(target)];
  std::call_once(loaded[static_cast<int>(target)], [&] { device = models::load_device(isa::name(target)); });
  return *device;
}

LeastTime::LeastTime(const isa::Program& program)
    : program_(program), jump_cycles_(usual_device(program.target).core().fetch.latency) {
  const models::CoreTiming& timing = usual_device(program.target).core();
  paces_.reserve(program.instructions.size());
  for (const isa::Instruction& instruction : program.instructions) {
    Pace& pace = paces_.emplace_back();
    pace.holds.any = isa::kIssueCycles + models::pause_cycles(instruction);
    if (instruction.unit() == isa::Unit::mfma) {
      const models::MfmaCost cost = models::mfma_cost(isa::mfma_of(instruction, program.target), timing.mfma);
      pace = {&WaveClock::matrix,
              {isa::kIssueCycles, cost.cycles, cost.valu_block, cost.packed_block, cost.memory_block}};
    } else if (instruction.unit() == isa::Unit::valu) {
      const models::ValuCost cost = models::valu_cost(instruction, timing);
      pace = {cost.packed ? &WaveClock::packed : &WaveClock::valu,
              {.any = cost.cycles, .memory = timing.interlocks.valu_to_memory, .scalar = cost.scalar_gap}};
    } else if (instruction.unit() == isa::Unit::lds) {
      pace = {&WaveClock::memory, {.any = models::lds_cost(instruction, timing.lds).path_in}};
    } else if (instruction.unit() == isa::Unit::vmem) {
      pace.needs = &WaveClock::memory;
    } else if (instruction.unit() == isa::Unit::salu) {
      pace.needs = &WaveClock::scalar;
      const isa::Instruction* next = paces_.size() < program.instructions.size() ? &instruction + 1 : nullptr;
      pace.holds.branch = models::scalar_branch_gap(instruction, next, timing.interlocks);
    } else if (instruction.has(isa::Trait::conditional)) {
      pace.needs = &WaveClock::branch;
    } else if (instruction.has(isa::Trait::barrier)) {
      pace.holds.any += timing.barrier_cycles;
    }
  }
}

std::int64_t LeastTime::issue(int instruction, WaveClock& clock) const {
  const Pace& pace = paces_[instruction];
  const std::int64_t now = std::max(clock.any, clock.*pace.needs);
  for (const auto part : {&WaveClock::any, &WaveClock::matrix, &WaveClock::valu, &WaveClock::packed,
                          &WaveClock::memory, &WaveClock::scalar, &WaveClock::branch})
    clock.*part = std::max(clock.*part, now + pace.holds.*part);
  return now;
}

bool LeastTime::has_passed(int first, int second, int cycles) const {
  const std::vector<isa::Instruction>& code = program_.instructions;
  std::unordered_map<int, std::int64_t> arrivals;  // the earliest at each branch
  std::vector<std::pair<int, WaveClock>> open = {{first, {}}};
  while (!open.empty()) {
    auto [index, clock] = open.back();
    open.pop_back();
    for (; index < std::ssize(code); ++index) {
      const std::int64_t now = issue(index, clock);
      if (now >= cycles) break;
      if (index == second && now > 0) return false;
      const isa::Instruction& instruction = code[index];
      if (instruction.unit() == isa::Unit::branch) {
        const auto [arrival, is_first] = arrivals.try_emplace(index, now);
        if (!is_first && arrival->second <= now) break;
        arrival->second = now;
        WaveClock jumped = clock;
        jumped.any = now + jump_cycles_;
        if (instruction.target != isa::Instruction::kNoTarget) open.emplace_back(instruction.target, jumped);
      }
      if (!isa::falls_through(instruction)) break;
    }
  }
  return true;
}

}  // namespace wavesim::sim
