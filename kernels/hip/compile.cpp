#include "kernels/hip/compile.h"

#include <fmt/core.h>

#include <algorithm>

#include "isa/loader/llvm.h"
#include "isa/loader/load.h"
#include "isa/text/text.h"

namespace wavesim::kernels::hip {
namespace {

template <typename... Args>
[[noreturn]] void mismatch(const isa::Program& compiled, fmt::format_string<Args...> format, Args&&... args) {
  throw Mismatch(fmt::format("{}: {}", compiled.name, fmt::format(format, std::forward<Args>(args)...)));
}

bool is_padding(const isa::Instruction& instruction) { return instruction.has(isa::Trait::nop); }

bool is_move(const isa::Instruction& instruction) {
  const bool short_constant = instruction.opcode->format == isa::Format::sopk &&
                              std::ranges::empty(isa::register_use(instruction).reads);
  return instruction.is(isa::Arithmetic::move) || short_constant;
}

void require_same_resources(const isa::Program& simulated, const isa::Program& compiled) {
  const isa::Descriptor& wanted = *simulated.descriptor;
  const isa::Descriptor& got = *compiled.descriptor;
  if (got.scratch_bytes != 0) mismatch(compiled, "the compiler spilled {} bytes", got.scratch_bytes);
  if (got.lds_bytes != wanted.lds_bytes)
    mismatch(compiled, "it has {} bytes of LDS, not {}", got.lds_bytes, wanted.lds_bytes);
}

void require_same_instruction(const isa::Program& simulated, const isa::Program& compiled, std::size_t start,
                              std::size_t index) {
  const isa::Instruction& wanted = simulated.instructions[index];
  const std::string wanted_text = isa::to_text(wanted, simulated.target);
  if (start + index >= compiled.instructions.size()) mismatch(compiled, "it ends before '{}'", wanted_text);
  isa::Instruction got = compiled.instructions[start + index];
  if (got.target != isa::Instruction::kNoTarget) got.target -= static_cast<int>(start);
  const std::string got_text = isa::to_text(got, compiled.target);
  if (got_text != wanted_text || got.bytes != wanted.bytes) {
    mismatch(compiled, "instruction {} is '{}' ({} bytes), but '{}' ({} bytes) was simulated", index,
             got_text, got.bytes, wanted_text, wanted.bytes);
  }
}

}  // namespace

std::size_t find_body(const isa::Program& simulated, const isa::Program& compiled) {
  require_same_resources(simulated, compiled);
  const auto& code = compiled.instructions;
  const auto first = std::ranges::find_if(code, [](const isa::Instruction& instruction) {
    const bool aligned = instruction.address != 0 && instruction.address % kBodyAlignment == 0;
    return aligned || !(is_move(instruction) || is_padding(instruction));
  });
  const auto start = static_cast<std::size_t>(first - code.begin());
  for (std::size_t i = 0; i < simulated.instructions.size(); ++i)
    require_same_instruction(simulated, compiled, start, i);
  if (first->address % kBodyAlignment != 0) mismatch(compiled, "the body starts at byte {}", first->address);
  const auto extra = std::find_if_not(first + std::ssize(simulated.instructions), code.end(), is_padding);
  if (extra != code.end() && !extra->has(isa::Trait::end))
    mismatch(compiled, "the compiler appended '{}'", isa::to_text(*extra, compiled.target));
  return start;
}

Compiled compile(const Plan& plan, Programs programs, const SourceOptions& options) {
  const isa::Target target = programs.front()->target;
  // Without the error, a kernel with more registers than its workgroup leaves it would only get a warning.
  Compiled result{isa::compile_freestanding(source(plan, programs, options), target,
                                            {"-DWAVESIM_DEVICE_ONLY", "-Werror=inline-asm"})};
  for (std::size_t i = 0; i < programs.size(); ++i) {
    isa::Program program = isa::load_code_object(result.code_object, {target, symbol(plan, i, options)});
    const std::size_t start = find_body(*programs[i], program);
    program.file = programs[i]->file;
    program.origins.assign(program.instructions.size(), {});
    std::ranges::copy(programs[i]->origins, program.origins.begin() + static_cast<std::ptrdiff_t>(start));
    result.programs.push_back(std::make_shared<const isa::Program>(std::move(program)));
  }
  return result;
}

}  // namespace wavesim::kernels::hip
