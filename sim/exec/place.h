#pragma once

// How results and messages name an instruction.

#include <string>
#include <string_view>

#include "isa/program.h"

namespace wavesim::sim {

/// "line 12" of the user's assembly, or else the instruction's source or operation, or else its offset.
std::string place_of(const isa::Program& program, int instruction);

/// For results that need a number, this gives the line in the user's assembly, or else the position in the
/// program, from 1.
int line_of(const isa::Program& program, int instruction);

/// The message of an error: "kernel, line 12: cause".
std::string error_at(const isa::Program& program, int instruction, std::string_view cause);

}  // namespace wavesim::sim
