// The types of a kernel's parameters. The metadata's `.value_type` is not used: compilers no longer write it,
// and it is wrong in hand-written kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/tables/data_type.h"

namespace wavesim::isa {

/// One number or pointer: a whole parameter, or a member of one.
struct Field {
  enum class Kind : std::uint8_t { unknown, pointer, boolean, signed_integer, unsigned_integer, real };

  Kind kind = Kind::unknown;
  int bits = 0;
  DataType format = DataType::f32;  ///< of a real
  int first_bit = 0;                ///< within the parameter
  std::string path;                 ///< what follows the parameter's name, such as ".size[1]"
};

struct Parameter {
  std::string name;  ///< empty if only its type is known
  /// The fields are in order of declaration, and absent if the type's layout is unknown. A union counts as
  /// its largest member.
  std::optional<std::vector<Field>> fields;
};

/// Empty if the symbol is not that of a C++ function. A mangled name does not say what a struct holds.
std::vector<Parameter> mangled_parameters(const std::string& symbol);

/// From the text of an LLVM module, or from the symbol where that has no debug information for the kernel.
std::vector<Parameter> declared_parameters(std::string_view module, const std::string& symbol);

}  // namespace wavesim::isa
