#include "sim/check/descriptor.h"

#include <fmt/core.h>

#include "isa/analysis/control_flow.h"
#include "isa/text/text.h"

namespace wavesim::sim {
namespace {

std::optional<Finding> find_ungranted_register(const isa::Program& program) {
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    for (const isa::Operand& operand : program.instructions[i].operands()) {
      const int first = operand.is_agpr() ? isa::kFirstAgpr : isa::kFirstVgpr;
      const int granted = operand.is_agpr() ? program.descriptor->agprs : program.descriptor->vgprs;
      if (!operand.is_vector_reg() || operand.range().end() <= first + granted) continue;
      return Finding{.cause = FindingCause::bad_descriptor,
                     .instructions = {i},
                     .message = fmt::format(
                         "{} lies past the {} {} that the kernel's descriptor asks for; raise its count",
                         isa::to_text(operand.range()), granted, operand.is_agpr() ? "AGPRs" : "VGPRs")};
    }
  }
  return std::nullopt;
}

/// Where registers add to the offset, only a run can tell whether an access is inside.
std::optional<Finding> find_ungranted_scratch(const isa::Program& program) {
  std::vector<bool> reachable;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const isa::Instruction& instruction = program.instructions[i];
    if (!instruction.has(isa::Trait::scratch)) continue;
    const auto registers = std::ranges::count_if(instruction.operands(), &isa::Operand::is_reg);
    const bool fixed = registers == (instruction.loads_to_lds() ? 0 : 1);
    std::string fault = scratch_fault(
        *program.descriptor, fixed ? instruction.modifiers.offset + instruction.opcode->lane_bytes : 1);
    if (fault.empty()) continue;
    if (reachable.empty()) reachable = isa::reachable(program);
    if (reachable[i])
      return Finding{
          .cause = FindingCause::outside_scratch, .instructions = {i}, .message = std::move(fault)};
  }
  return std::nullopt;
}

}  // namespace

std::string scratch_fault(const isa::Descriptor& descriptor, std::int64_t end) {
  if (!descriptor.enables_scratch || (descriptor.scratch_bytes == 0 && !descriptor.has_dynamic_stack)) {
    return "the kernel uses scratch, but its descriptor asks for none; enable the private segment, and set "
           ".amdhsa_private_segment_fixed_size";
  }
  if (end <= descriptor.scratch_bytes || descriptor.has_dynamic_stack) return {};
  return fmt::format(
      "an access ends {} bytes into a lane's scratch, but the kernel's descriptor asks for {}; mend the "
      "index, or "
      "raise .amdhsa_private_segment_fixed_size",
      end, descriptor.scratch_bytes);
}

std::vector<Finding> check_descriptor(const isa::Program& program) {
  std::vector<Finding> findings;
  if (!program.descriptor) return findings;
  if (const std::string& damage = program.descriptor->damage; !damage.empty()) {
    findings.push_back(
        {.cause = FindingCause::bad_descriptor,
         .instructions = {program.entry},
         .message = fmt::format("the kernel's descriptor is damaged: {}; build the kernel again", damage)});
  }
  for (const auto& found : {find_ungranted_register(program), find_ungranted_scratch(program)}) {
    if (found) findings.push_back(*found);
  }
  return findings;
}

}  // namespace wavesim::sim
