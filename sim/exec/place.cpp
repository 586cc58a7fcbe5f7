#include "sim/exec/place.h"

#include <fmt/core.h>

namespace wavesim::sim {

std::string place_of(const isa::Program& program, int instruction) {
  const isa::Origin& origin = program.origins[instruction];
  if (origin.line > 0) return fmt::format("line {}", origin.line);
  if (!origin.source.empty()) return origin.source;
  return fmt::format("offset {:#x}", program.instructions[instruction].address);
}

int line_of(const isa::Program& program, int instruction) {
  const int line = program.origins[instruction].line;
  return line > 0 ? line : instruction + 1;
}

std::string error_at(const isa::Program& program, int instruction, std::string_view cause) {
  return fmt::format("{}{}{}: {}", program.name, program.name.empty() ? "" : ", ",
                     place_of(program, instruction), cause);
}

}  // namespace wavesim::sim
